import { each, type RuleTable } from '../../../http/index.ts';
import { adminRules } from './admin/rules.ts';

const READER = 'rule:project_reader_or_admin';
const MEMBER = 'rule:project_member_or_admin';
const ADMIN = 'rule:context_is_admin';

/** Under Manila's names. */
export const shareRules: RuleTable = {
  ...adminRules,
  ...each('get get_all get_share_metadata access_get_all', READER, 'share:'),
  ...each('create update delete extend shrink allow_access deny_access', MEMBER, 'share:'),
  ...each('update_share_metadata delete_share_metadata', MEMBER, 'share:'),
  ...each('create_public_share set_public_share force_delete reset_status list_by_host', ADMIN, 'share:'),
  ...each('update_admin_only_metadata manage list_by_share_server_id', ADMIN, 'share:'),
  'share_replica:get_all': READER,
  'berth:share:extensions': READER,
  'berth:share:only_host': ADMIN,
  ...each('index show', READER, 'share_export_location:'),
  ...each('index show force_delete reset_status', ADMIN, 'share_instance:'),
  ...each('index show', ADMIN, 'share_instance_export_location:'),
  ...each('index get', READER, 'share_access_rule:'),
  ...each('update delete', MEMBER, 'share_access_metadata:'),
};
