import { Route, Switch } from 'wouter';
import { ShareList } from './ShareList.tsx';
import { SharePage } from './SharePage.tsx';

export default function Shares() {
  return (
    <Switch>
      <Route path="/shares/:id">{({ id }) => <SharePage id={id} />}</Route>
      <Route component={ShareList} />
    </Switch>
  );
}
