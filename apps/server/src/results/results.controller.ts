import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiOkResponse, ApiOperation, ApiTags } from '@nestjs/swagger';
import type { Caller } from '#engine';
import { NodeResult, type Page, pageOf, ResultQuery } from '#model';
import { NeedsInClusters } from '../access/access-rule.js';
import { CurrentCaller } from '../access/current-caller.js';
import { keyAt, ResourcePath } from '../http/resource-path.js';
import { ResultsService } from './results.service.js';

@Controller('v1')
@ApiTags('Rollouts')
export class ResultsController {
  constructor(private readonly results: ResultsService) {}

  @Get('rollouts/:kind/:name/results')
  @NeedsInClusters('viewer')
  @ApiOperation({
    summary: 'What a commit came to on each node, deleted nodes and removed clusters included',
  })
  @ApiOkResponse({ standardSchema: pageOf(NodeResult) })
  list(
    @CurrentCaller() caller: Caller,
    @Param({ schema: ResourcePath }) path: ResourcePath,
    @Query({ schema: ResultQuery }) query: ResultQuery,
  ): Promise<Page<NodeResult>> {
    return this.results.list(caller, keyAt(path), query);
  }
}
