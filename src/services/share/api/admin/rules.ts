import { each, type RuleTable } from '../../../../http/index.ts';

const READER = 'rule:project_reader_or_admin';
const ADMIN = 'rule:context_is_admin';

export const adminRules: RuleTable = {
  ...each('index show default', READER, 'share_type:'),
  ...each('create update delete list_project_access add_project_access remove_project_access', ADMIN, 'share_type:'),
  ...each('index show create update delete', ADMIN, 'share_types_extra_spec:'),
  ...each('quota_set:show availability_zone:index', READER),
  ...each('quota_set:update quota_set:delete quota_class_set:show quota_class_set:update', ADMIN),
  ...each('index update', ADMIN, 'service:'),
  ...each('index detail', ADMIN, 'scheduler_stats:pools:'),
  ...each('get get_all', READER, 'message:'),
  'message:delete': 'rule:project_member_or_admin',
};
