import { Body, Controller, Get, HttpCode, Post } from '@nestjs/common';
import { ApiOkResponse, ApiOperation } from '@nestjs/swagger';
import { type Caller, Engine } from '#engine';
import { Acknowledgement, Backup, type Page, pageOf, Replica } from '#model';
import { CurrentCaller, Needs } from '../access.js';

@Controller('v1')
export class OperationsController {
  constructor(private readonly engine: Engine) {}

  @Get('replicas')
  @Needs('viewer')
  @ApiOperation({ summary: 'The replicas that are alive, and the clusters that each holds' })
  @ApiOkResponse({ standardSchema: pageOf(Replica) })
  async replicas(): Promise<Page<Replica>> {
    return { items: await this.engine.replicas.list() };
  }

  @Post('rekey')
  @Needs('admin')
  @HttpCode(200)
  @ApiOperation({ summary: 'Encrypt every stored credential with the first encryption key' })
  @ApiOkResponse({ standardSchema: Acknowledgement })
  async rekey(@CurrentCaller() caller: Caller): Promise<Acknowledgement> {
    const count = await this.engine.credentials.rekey(caller);
    return { message: `Every credential is now under the first key; ${count} changed.` };
  }

  @Post('backup')
  @Needs('admin')
  @HttpCode(200)
  @ApiOperation({ summary: 'Take a backup' })
  @ApiOkResponse({ standardSchema: Backup })
  backup(@CurrentCaller() caller: Caller): Promise<Backup> {
    return this.engine.backups.take(caller);
  }

  @Post('restore')
  @Needs('admin')
  @HttpCode(200)
  @ApiOperation({ summary: 'Restore a backup into an empty store, and pause the fleet' })
  @ApiOkResponse({ standardSchema: Acknowledgement })
  async restore(
    @CurrentCaller() caller: Caller,
    @Body({ schema: Backup }) backup: Backup,
  ): Promise<Acknowledgement> {
    await this.engine.backups.restore(caller, backup);
    return { message: 'The backup is restored, and the fleet is paused.' };
  }
}
