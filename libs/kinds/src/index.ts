export * from './manifests.js';
export * from './registry.js';
