import { Component, type ReactNode } from 'react';
import { Failure } from '../ui/Loaded.tsx';
import { Page } from '../ui/Page.tsx';

/** Keeps the menu alive when a view breaks. After an upgrade a view's old file is gone, and reloading cures that. */
export class Boundary extends Component<{ readonly children: ReactNode }, { error: Error | null }> {
  override state: { error: Error | null } = { error: null };

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="This page cannot be shown">
        <Failure error={this.state.error} retry={() => location.reload()} />
      </Page>
    );
  }
}
