- reason: Berth has no metadata definitions.
  tests:
    - tempest.api.image.v2.admin.test_images_metadefs_namespace_objects
    - tempest.api.image.v2.admin.test_images_metadefs_namespace_properties
    - tempest.api.image.v2.admin.test_images_metadefs_namespace_tags
    - tempest.api.image.v2.admin.test_images_metadefs_namespaces
    - tempest.api.image.v2.admin.test_images_metadefs_resource_types
    - tempest.api.image.v2.test_images_metadefs_schema

- reason: An empty id leaves a trailing slash, which Berth ignores, so the request reaches the list.
  tests:
    - tempest.api.image.v2.test_images_negative.ImagesNegativeTest.test_delete_image_null_id
    - tempest.api.image.v2.test_images_negative.ImagesNegativeTest.test_get_image_null_id
