// npm runs this to pack Berth and to install it from git, which both need a build. It also runs it after every
// `npm ci` in a checkout, where a build would be a second one, or would lack its tools.
import { execSync } from 'node:child_process';
import { realpathSync } from 'node:fs';

const { npm_command: command, npm_config_local_prefix: project, npm_config_ignore_scripts: ignored } = process.env;
const isOwnProject = project !== undefined && realpathSync(project) === realpathSync('.');
// npm 10 runs this for a pack even when told to ignore scripts.
const isPacking = ['pack', 'publish'].includes(command) && ignored !== 'true';

// Standard output belongs to `npm pack`.
if (isPacking || !isOwnProject) execSync('node scripts/install-missing.js && npm run build', { stdio: [0, 2, 2] });
