import { Redirect, Route, Switch } from 'wouter';
import { FleetPage } from './FleetPage.tsx';
import { HostPage } from './HostPage.tsx';
import './fleet.css';

export default function Fleet() {
  return (
    <Switch>
      <Route path="/fleet/hosts/:name">{({ name }) => <HostPage name={name} />}</Route>
      <Route path="/fleet" component={FleetPage} />
      <Redirect href="/fleet" replace />
    </Switch>
  );
}
