// Installs the conda-forge programs that the system tests need, each in build/conda/NAME. It needs micromamba.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const PACKAGES = {
  seaweedfs: ['seaweedfs=4.18'],
  openstacksdk: ['openstacksdk=4.10'],
  opentofu: ['opentofu=1.11', 'terraform-provider-openstack=1.31'],
};

/** Gives the directory that has the program, and installs it first if need be. */
export function condaPrefix(name) {
  const prefix = fileURLToPath(new URL(`../build/conda/${name}`, import.meta.url));
  const [stamp, wanted] = [`${prefix}/.installed`, PACKAGES[name].join(' ')];
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return prefix;

  rmSync(prefix, { recursive: true, force: true });
  const flags = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { error, status, stderr } = spawnSync('micromamba', ['create', ...flags, ...PACKAGES[name]]);
  if (error?.code === 'ENOENT') {
    throw new Error(
      `The system tests need ${wanted} from conda-forge, and micromamba is not on PATH. ` +
        'See https://mamba.readthedocs.io for how to install it.',
    );
  }
  if (status !== 0) throw new Error(`micromamba could not install ${wanted}: ${error?.message ?? stderr}`);
  writeFileSync(stamp, wanted);
  return prefix;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  try {
    for (const name of ['seaweedfs', 'openstacksdk', ...(process.env.BERTH_TEST_THOROUGH ? ['opentofu'] : [])])
      condaPrefix(name);
  } catch (error) {
    console.error(error.message);
    process.exit(1);
  }
}
