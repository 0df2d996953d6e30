// The ports whose packets no security group sees.

export const BARE_METAL_IS_UNFILTERED = 'nothing filters the packets of a bare-metal node';

/** Whether it is part of the network itself, as a router's port is. */
export const isTrusted = (port: { readonly role: string | null; readonly device_owner: string }): boolean =>
  port.role !== null || port.device_owner.startsWith('network:');

export const isOnBareMetal = ({ vnic_type }: { readonly vnic_type: string }): boolean => vnic_type === 'baremetal';
