import { Injectable } from '@nestjs/common';
import { Control, type Viewer } from '#engine';
import { isWithin, type JournalEntry, type Page, type PageQuery, type TimeRange } from '#model';
import { clock, Journal } from '#store';

@Injectable()
export class JournalService {
  constructor(
    private readonly journal: Journal,
    private readonly control: Control,
  ) {}

  /** Newest first. Entries that the viewer may not see are left out, so a page can be short and still have a next one. */
  async list(viewer: Viewer, query: PageQuery & TimeRange & { type?: 'audit' }): Promise<Page<JournalEntry>> {
    const inRange = isWithin(query, clock.now());
    const { items, next } = await this.journal.page(query, query.type === 'audit', ({ time }) =>
      inRange(time),
    );
    const view = await this.control.scopedView(viewer);
    return { items: items.flatMap((entry) => view.entry(entry) ?? []), next };
  }
}
