import { expect, it } from 'vitest';
import { freePort } from '../../support/ports.ts';
import { BERTH, runProgram, serveBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

const words = (line) => line.split(' ');

it('lets the stock client give a new user a project, and take it away', async () => {
  const cloud = await serveBerth();
  const openstack = (line) => cloud.openstack(...words(line));
  const env = {
    OS_AUTH_URL: `${cloud.url}/identity`,
    OS_IDENTITY_API_VERSION: '3',
    OS_USERNAME: 'ann',
    OS_PASSWORD: 'hers',
    OS_PROJECT_NAME: 'web',
  };
  const asAnn = (line) => runProgram('openstack', words(line), { env });

  const project = await openstack('project create web -f value -c id');
  await openstack('user create ann --password hers');
  await openstack('role add --user ann --project web member');
  expect(JSON.parse(await openstack('role assignment list --names --effective --user ann -f json'))).toMatchObject([
    { Role: 'member', User: 'ann@Default', Project: 'web@Default' },
    { Role: 'reader', User: 'ann@Default', Project: 'web@Default' },
  ]);

  expect(await asAnn('token issue -f value -c project_id')).toMatchObject({ code: 0, stdout: `${project}\n` });
  expect((await asAnn('catalog list -f value -c Endpoints')).stdout).toContain(`${cloud.url}/compute/v2.1`);
  expect(await runProgram(BERTH, ['audit'], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Policy'),
  });

  await openstack('role remove --user ann --project web member');
  expect((await asAnn('token issue')).stderr).toContain('User ann has no access to project web');
});

it('keeps a random password and a token through kill -9 and a move to another port', async () => {
  const cwd = scratchDirectory();
  const shipped = { BERTH_ADMIN_PASSWORD: '', OS_IDENTITY__PASSWORD_HASH_ROUNDS: undefined };
  const settings = { directory: `${cwd}/berth-data`, env: shipped };
  const first = await serveBerth([], settings);
  const token = await first.openstack(...words('token issue -f value -c id'));
  const listen = `127.0.0.1:${await freePort()}`;
  await first.kill('SIGKILL');
  expect((await first.berth('audit')).stderr).toContain('Is the cloud running?');

  const second = await serveBerth([], { ...settings, listen });
  const statusOfToken = async () =>
    (await fetch(`${second.url}/identity/v3/auth/catalog`, { headers: { 'x-auth-token': token } })).status;
  expect(await statusOfToken()).toBe(200);
  await second.openstack('token', 'revoke', token);
  expect(await statusOfToken()).toBe(401);
  expect(await runProgram(BERTH, ['audit'], { cwd, env: { HOME: cwd } })).toMatchObject({ code: 0, stderr: '' });
});
