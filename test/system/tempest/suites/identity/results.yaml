counts:
  passed: 49
  skipped: 97
  excluded: 89
  failed: 0
skips:
  Identity api v2 is not enabled: 97
exclusions:
  They create or change a domain. Berth has one.: 21
  They nest projects.: 3
  They change regions, services or endpoints. Berth's catalog follows from what it serves.: 16
  Groups, inherited roles, trusts, OAuth and stored policies are not served.: 25
  They make one role imply another, or make a role of a domain. Berth's implications are fixed, and its roles are global.: 7
  Application, EC2 and stored credentials are not served.: 15
  Berth keeps no password history, and slows wrong passwords down in place of locking the account.: 2
