"""Uses each of the five features through openstacksdk, on the demo. Prints what it saw, as JSON."""

import json

import openstack

cloud = openstack.connect("berth")
compute, network, baremetal, shares = cloud.compute, cloud.network, cloud.baremetal, cloud.shared_file_system
QUICKLY = {"interval": 0.1, "wait": 120}


def settled(server, status="ACTIVE"):
    return compute.wait_for_server(compute.get_server(server.id), status=status, **QUICKLY)


def boot(name, flavor, image, networks=("private",)):
    server = compute.create_server(
        name=name,
        flavor_id=compute.find_flavor(flavor).id,
        image_id=cloud.image.find_image(image).id,
        networks=[{"uuid": network.find_network(each).id} for each in networks],
    )
    return settled(server)


def image_prefilter():
    hosts = {}
    for bus in ("ide", "scsi"):
        cloud.image.create_image(bus, data=bytes(4096), disk_format="raw", container_format="bare", hw_disk_bus=bus)
        hosts[bus] = boot(bus, "small", bus).compute_host
    try:
        cloud.image.create_image("usb", data=bytes(4096), disk_format="raw", container_format="bare", hw_disk_bus="usb")
        boot("usb", "small", "usb")
    except openstack.exceptions.ResourceFailure:
        hosts["usb"] = compute.find_server("usb").fault["message"]
    return hosts


def cross_cell_resize():
    server = boot("mover", "gen1.medium", "plain")
    hosts = [server.compute_host]
    for finish in (compute.revert_server_resize, compute.confirm_server_resize):
        compute.resize_server(server, compute.find_flavor("gen2.medium"))
        finish(settled(server, "VERIFY_RESIZE"))
        hosts.append(settled(server).compute_host)
    moved = compute.get_server(server.id)
    return {
        "hosts": hosts,
        "flavor": moved.flavor.original_name,
        "keeps_addresses": moved.addresses == server.addresses,
        "migrations": sorted(each.status for each in compute.migrations(server_id=server.id)),
    }


def port_rules():
    node = baremetal.create_node(name="sdk", driver="fake-hardware", network_interface="flat", resource_class="sdk")
    baremetal.set_node_traits(node, ["CUSTOM_BONDED"])
    for number, category in enumerate(("fast", "slow", "fast")):
        physical = {"physical_network": "datacenter"} if category == "fast" else {}
        baremetal.create_port(node_id=node.id, address=f"52:54:00:00:ff:0{number}", category=category, **physical)
    for target in ("manage", "provide"):
        baremetal.set_node_provision_state(node, target, wait=True, timeout=120)
    specs = {f"resources:{name}": "0" for name in ("VCPU", "MEMORY_MB", "DISK_GB")}
    specs |= {"resources:CUSTOM_SDK": "1", "trait:CUSTOM_BONDED": "required"}
    compute.create_flavor_extra_specs(compute.create_flavor(name="sdk", vcpus=1, ram=512, disk=1), specs)
    server = boot("metal", "sdk", "plain", ("fabric", "private"))

    def network_on(carrier):
        vif = carrier.internal_info.get("tenant_vif_port_id")
        return vif and network.get_network(network.get_port(vif).network_id).name

    bonds = {each.id: each for each in baremetal.port_groups(node=node.id, details=True)}
    ports = baremetal.ports(node=node.id, details=True)
    return {
        "is_on_node": baremetal.get_node(node.id).instance_id == server.id,
        "bonds": [each.mode for each in bonds.values()],
        "ports": sorted([port.category, network_on(bonds.get(port.port_group_id, port))] for port in ports),
    }


def router_flavors():
    flavor = network.create_flavor(name="sdk", service_type="L3_ROUTER_NAT")
    network.associate_flavor_with_service_profile(flavor, network.create_service_profile(driver="ha"))
    gateway = {"network_id": network.find_network("public").id}
    router = network.create_router(name="sdk", flavor_id=flavor.id, external_gateway_info=gateway)
    return {
        "has_flavor": router.flavor_id == flavor.id,
        "is_ha": router.is_ha,
        "states": sorted(agent.ha_state for agent in network.routers_hosting_l3_agents(router)),
    }


def active_iq_shares():
    share = shares.create_share(name="sdk", size=10, share_protocol="NFS", share_type="netapp")
    share = shares.wait_for_status(share, "available", failures=["error"], **QUICKLY)
    rule = shares.create_access_rule(share.id, access_type="ip", access_to="10.10.0.0/20", access_level="rw")
    return {
        "pool": share.host,
        "is_exported": any(each.path for each in shares.export_locations(share.id)),
        "has_rule": [each.id for each in shares.access_rules(share)] == [rule.id],
    }


FEATURES = (image_prefilter, cross_cell_resize, port_rules, router_flavors, active_iq_shares)
print(json.dumps({feature.__name__: feature() for feature in FEATURES}))
