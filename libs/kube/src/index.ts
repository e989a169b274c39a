export * from './cluster-api.js';
export * from './connection.js';
export * from './endpoint.js';
export * from './list.js';
export * from './node-patch.js';
export * from './objects.js';
export * from './reflector.js';
