import { Route, Switch } from 'wouter';
import { DecisionList } from './DecisionList.tsx';
import { DecisionPage } from './DecisionPage.tsx';
import './decisions.css';

export default function Decisions() {
  return (
    <Switch>
      <Route path="/decisions/:id">{({ id }) => <DecisionPage id={id} />}</Route>
      <Route component={DecisionList} />
    </Switch>
  );
}
