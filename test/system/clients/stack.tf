terraform {
  required_providers {
    openstack = {
      # Where conda-forge's package puts it.
      source = "registry.terraform.io/hashicorp/openstack"
    }
  }
}

provider "openstack" {
  cloud = "berth"
}

variable "size" {
  default = "small"
}

data "openstack_networking_network_v2" "public" {
  name = "public"
}

resource "openstack_compute_flavor_v2" "size" {
  for_each    = { small = 1, large = 2 }
  name        = "stack.${each.key}"
  vcpus       = each.value
  ram         = 1024 * each.value
  disk        = 10
  is_public   = true
  extra_specs = { "trait:CUSTOM_GEN${each.value}" = "required" }
}

resource "openstack_images_image_v2" "stack" {
  name             = "stack"
  local_file_path  = "disk.raw"
  container_format = "bare"
  disk_format      = "raw"
  tags             = ["stack"]
  properties       = { hw_disk_bus = "virtio" }
}

resource "openstack_networking_network_v2" "stack" {
  name = "stack"
}

resource "openstack_networking_subnet_v2" "stack" {
  name       = "stack"
  network_id = openstack_networking_network_v2.stack.id
  cidr       = "10.30.0.0/24"
}

resource "openstack_networking_router_v2" "stack" {
  name                = "stack"
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "stack" {
  router_id = openstack_networking_router_v2.stack.id
  subnet_id = openstack_networking_subnet_v2.stack.id
}

resource "openstack_networking_secgroup_v2" "stack" {
  name = "stack"
}

resource "openstack_networking_secgroup_rule_v2" "ssh" {
  security_group_id = openstack_networking_secgroup_v2.stack.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_compute_instance_v2" "stack" {
  name            = "stack"
  flavor_id       = openstack_compute_flavor_v2.size[var.size].id
  image_id        = openstack_images_image_v2.stack.id
  security_groups = [openstack_networking_secgroup_v2.stack.name]
  metadata        = { role = "web" }
  tags            = ["stack"]

  network {
    uuid = openstack_networking_subnet_v2.stack.network_id
  }
}

resource "openstack_networking_floatingip_v2" "stack" {
  pool = data.openstack_networking_network_v2.public.name
}

data "openstack_networking_port_v2" "server" {
  device_id = openstack_compute_instance_v2.stack.id
}

resource "openstack_networking_floatingip_associate_v2" "stack" {
  floating_ip = openstack_networking_floatingip_v2.stack.address
  port_id     = data.openstack_networking_port_v2.server.id
  depends_on  = [openstack_networking_router_interface_v2.stack]
}

resource "openstack_sharedfilesystem_share_v2" "stack" {
  name        = "stack"
  share_proto = "NFS"
  share_type  = "netapp"
  size        = 10
}

resource "openstack_sharedfilesystem_share_access_v2" "stack" {
  share_id     = openstack_sharedfilesystem_share_v2.stack.id
  access_type  = "ip"
  access_to    = openstack_networking_subnet_v2.stack.cidr
  access_level = "rw"
}
