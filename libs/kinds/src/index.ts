export * from './manifests.js';
export * from './registry.js';
export { conditionFields } from './readiness-rule/spec.js';
