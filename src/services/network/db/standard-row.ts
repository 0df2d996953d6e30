/** The columns that every Neutron resource has. */
export interface StandardRow {
  id: string;
  project_id: string;
  name: string;
  description: string;
  revision_number: number;
  created_at: number;
  updated_at: number;
}
