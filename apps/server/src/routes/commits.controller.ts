import { Controller, Get, HttpCode, Post, Query, RawBody } from '@nestjs/common';
import { ApiBody, ApiConsumes, ApiOkResponse, ApiOperation } from '@nestjs/swagger';
import { z } from 'zod';
import { converters } from '#compat';
import { type Caller, Engine } from '#engine';
import { readManifests } from '#kinds';
import {
  ApplyResult,
  Commit,
  CommitMessage,
  decodeText,
  fields,
  JournalEntry,
  type Page,
  pageOf,
  PageQuery,
  parseSelector,
} from '#model';
import { Author, NeedsInClusters } from '../access.js';
import { keyIn } from './resource-path.js';

const ApplyQuery = fields({
  message: CommitMessage.optional(),
  clusters: z
    .string()
    .max(4096)
    .optional()
    .describe('A label selector or `all`, for manifests that have no `clusters`.'),
  force: z.stringbool().optional().describe('Apply a spec that was rolled back.'),
});
const LogQuery = PageQuery.extend({
  cursor: z
    .string()
    .regex(/^\d{1,15}$/)
    .optional(),
  resource: z.string().optional().describe('Only the commits of this KIND/NAME.'),
});
const JournalQuery = PageQuery.extend({
  cursor: z
    .string()
    .regex(/^\d{1,15}-\d{1,15}$/)
    .optional(),
  type: z.literal('audit').optional().describe('Only what people did.'),
});

@Controller('v1')
export class CommitsController {
  constructor(private readonly engine: Engine) {}

  @Post('commits')
  @NeedsInClusters('author')
  @HttpCode(200)
  @ApiOperation({ summary: 'Apply manifests, all or nothing' })
  @ApiConsumes('application/yaml', 'application/json')
  @ApiBody({
    description: 'YAML documents, or in JSON one manifest or an array of them.',
    schema: { oneOf: [{ type: 'object' }, { type: 'array', items: { type: 'object' } }] },
  })
  @ApiOkResponse({ standardSchema: ApplyResult })
  async apply(
    @Author() caller: Caller,
    @RawBody() body: Buffer | undefined,
    @Query({ schema: ApplyQuery }) query: z.infer<typeof ApplyQuery>,
  ): Promise<ApplyResult> {
    const clusters = query.clusters === undefined ? undefined : parseSelector(query.clusters);
    const { resources, warnings } = readManifests(
      [{ name: 'request', text: decodeText(body ?? Buffer.of(), 'request') }],
      { clusters, converters },
    );
    const result = await this.engine.resources.apply(caller, resources, query);
    return { ...result, warnings: [...warnings, ...result.warnings] };
  }

  @Get('commits')
  @NeedsInClusters('viewer')
  @ApiOperation({ summary: 'The commit log, newest first' })
  @ApiOkResponse({ standardSchema: pageOf(Commit) })
  log(
    @Author() caller: Caller,
    @Query({ schema: LogQuery }) query: z.infer<typeof LogQuery>,
  ): Promise<Page<Commit>> {
    return this.engine.resources.log(caller, query, keyIn(query.resource));
  }

  @Get('journal')
  @NeedsInClusters('viewer')
  @ApiOperation({ summary: 'What nodes, rollouts and people did, newest first' })
  @ApiOkResponse({ standardSchema: pageOf(JournalEntry) })
  async journal(
    @Author() caller: Caller,
    @Query({ schema: JournalQuery }) query: z.infer<typeof JournalQuery>,
  ): Promise<Page<JournalEntry>> {
    const { items, next } = await this.engine.journal.page(query, query.type === 'audit');
    const sight = await this.engine.sight(caller);
    return { items: items.flatMap((entry) => sight.entry(entry) ?? []), next };
  }
}
