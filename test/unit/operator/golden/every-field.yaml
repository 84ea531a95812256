# Written by the metricmeta operator, which undoes any edit.
version: 1
revision: 1
metric_metadata: {"blocked_dataids":[1002,1004],"dataid_limits":[{"dataid":1003,"max_updates":0}],"max_updates":100000,"max_updates_per_dataid":10000,"bloom_capacity":100000,"bloom_error_rate":0.001}
tenant_limits: {"samples_per_second":500000,"active_series":1000}
tenants:
  - {"dataid":1001,"token_sha256":["ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb","3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d"],"read_token_sha256":["2e7d2c03a9507ae265ecf5b5356885a53393a2029d241394997265a1a25aefc6"],"suspend":true,"drop_metrics":["*_flood"],"blocked":true,"blocked_metrics":["debug_*","订单.*"],"limits":{"max_updates":1000,"samples_per_second":200000,"active_series":5000},"bloom":{"capacity":200000,"error_rate":1e-7},"naming":"prometheus","utf8_names":false,"resource_labels":{"include":["process.command"],"exclude":["os.*"],"instance_from_address":false}}
  - {"dataid":1002,"token_sha256":["18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4"]}
