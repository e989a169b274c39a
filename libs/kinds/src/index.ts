export * from './image-pool/spec.js';
export * from './manifests.js';
export * from './registry.js';
export { conditionFields } from './readiness-rule/spec.js';
export { NODEWRIGHT_PREFIXES } from './package-set/adoption.js';
export { packageFields } from './package-set/package.js';
export * from './json-schema.js';
