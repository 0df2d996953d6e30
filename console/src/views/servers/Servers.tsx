import { Route, Switch } from 'wouter';
import { NewServer } from './NewServer.tsx';
import { ServerList } from './ServerList.tsx';
import { ServerPage } from './ServerPage.tsx';
import './servers.css';

export default function Servers() {
  return (
    <Switch>
      <Route path="/servers/new" component={NewServer} />
      <Route path="/servers/:id">{({ id }) => <ServerPage id={id} />}</Route>
      <Route component={ServerList} />
    </Switch>
  );
}
