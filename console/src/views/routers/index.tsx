import { Route, Switch } from 'wouter';
import { RouterList } from './RouterList.tsx';
import { RouterPage } from './RouterPage.tsx';

export default function Routers() {
  return (
    <Switch>
      <Route path="/routers/:id">{({ id }) => <RouterPage id={id} />}</Route>
      <Route component={RouterList} />
    </Switch>
  );
}
