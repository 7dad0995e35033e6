---
slipway_version: "1.34"
slipway_pod_subnets: [10.244.0.0/16, "fd00:244::/56"]
slipway_service_subnets: [10.96.0.0/16, "fd00:96::/112"]
