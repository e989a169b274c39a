import { createHash, timingSafeEqual } from 'node:crypto';
import { type CanActivate, createParamDecorator, type ExecutionContext, SetMetadata } from '@nestjs/common';
import type { Reflector } from '@nestjs/core';
import type { FastifyRequest } from 'fastify';
import type { Caller } from '#engine';
import { DroverError } from '#model';

const OPEN = 'drover:open';
const TRACEPARENT = /^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$/;

/** A route needs a token unless it says this. */
export const Open = () => SetMetadata(OPEN, true);

/** Who is making the request, for the log. */
export const Author = createParamDecorator((_data: unknown, context: ExecutionContext): Caller => {
  const { traceparent } = context.switchToHttp().getRequest<FastifyRequest>().headers;
  return { author: 'admin', traceparent: TRACEPARENT.exec(String(traceparent))?.[0] };
});

/** Hashing first gives both sides one length, which a comparison in constant time needs. */
const hash = (token: string) => createHash('sha256').update(token).digest();

export class TokenGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly adminToken: string,
  ) {}

  canActivate(context: ExecutionContext): boolean {
    if (
      this.reflector.getAllAndOverride<boolean | undefined>(OPEN, [context.getHandler(), context.getClass()])
    )
      return true;
    const token = /^Bearer +(\S+)$/i.exec(
      context.switchToHttp().getRequest<FastifyRequest>().headers.authorization ?? '',
    )?.[1];
    if (!token)
      throw new DroverError('unauthenticated', 'The request has no bearer token. Set DROVER_TOKEN.');
    if (!timingSafeEqual(hash(token), hash(this.adminToken)))
      throw new DroverError('unauthenticated', 'The token is not valid. Check DROVER_TOKEN.');
    return true;
  }
}
