import { ScratchHost } from './scratch-host.js';

// A task in a process of its own, for a test to kill. The arguments are the host's folder and the request.
const [root, request = ''] = process.argv.slice(2);
await new ScratchHost(root).perform(JSON.parse(request) as { action: string });
