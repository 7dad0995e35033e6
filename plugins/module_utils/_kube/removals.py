"""Private to slipway.kube. The flags and feature gates with which a release's components refuse to start.

Each table gives, by minor, the names that are first refused there. The rows for 1.32 to 1.34 are from the binaries. The
others are from Kubernetes' changelogs and source, and from Gardener's table of feature gates, and may lack names.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

ByMinor = Mapping[int, str]

_CADVISOR_FLAGS = """application-metrics-count-limit boot-id-file container-hints containerd containerd-namespace
enable-load-reader event-storage-age-limit event-storage-event-limit global-housekeeping-interval log-cadvisor-usage
machine-id-file storage-driver-buffer-duration storage-driver-db storage-driver-host storage-driver-password
storage-driver-secure storage-driver-table storage-driver-user"""
_KUBELET_FLAGS = {
    30: "azure-container-registry-config",
    31: "keep-terminated-pod-volumes iptables-masquerade-bit iptables-drop-bit",
    34: "cloud-config register-schedulable",
    35: "pod-infra-container-image",
    37: _CADVISOR_FLAGS,
}
FLAGS: Mapping[str, ByMinor] = {
    "kubelet": _KUBELET_FLAGS,
    "kube-apiserver": {33: "cloud-config cloud-provider"},
    "kube-controller-manager": {
        31: (
            "horizontal-pod-autoscaler-downscale-delay horizontal-pod-autoscaler-upscale-delay "
            "volume-host-allow-local-loopback volume-host-cidr-denylist"
        ),
        37: "concurrent-service-syncs",
    },
}
KUBEADM_GATES = {
    31: "UpgradeAddonsBeforeControlPlane",
    33: "EtcdLearnerMode",
    35: "WaitForAllControlPlaneComponents",
    36: "ControlPlaneKubeletLocalMode",
    37: "NodeLocalCRISocket PublicKeysECDSA",
}
_GATES = {
    30: (
        "APISelfSubjectReview CSIMigrationAzureFile ExpandedDNSConfig ExperimentalHostUserNamespaceDefaulting "
        "IPTablesOwnershipCleanup KubeletPodResources KubeletPodResourcesGetAllocatable "
        "LegacyServiceAccountTokenTracking MinimizeIPTablesRestore ProxyTerminatingEndpoints RemoveSelfLink "
        "SecurityContextDeny"
    ),
    31: (
        "APIPriorityAndFairness CSIMigrationRBD CSINodeExpandSecret ConsistentHTTPGetHandlers "
        "CustomResourceValidationExpressions DefaultHostNetworkHostPortsInPodTemplates InTreePluginAWSUnregister "
        "InTreePluginAzureDiskUnregister InTreePluginAzureFileUnregister InTreePluginGCEUnregister "
        "InTreePluginOpenStackUnregister InTreePluginRBDUnregister InTreePluginvSphereUnregister JobReadyPods "
        "ReadWriteOncePod ServiceNodePortStaticSubrange SkipReadOnlyValidationGCE"
    ),
    32: (
        "CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF "
        "LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction "
        "NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply ServerSideFieldValidation "
        "StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares"
    ),
    33: (
        "APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields "
        "CPUManager DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption "
        "JobPodFailurePolicy KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy "
        "PersistentVolumeLastPhaseTransitionTime RemainingItemCount VolumeCapacityPriority WatchBookmark"
    ),
    34: (
        "DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions "
        "StatefulSetStartOrdinal"
    ),
    35: (
        "AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode PodIndexLabel "
        "ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC "
        "StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks UserNamespacesPodSecurityStandards"
    ),
    36: (
        "CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus "
        "InTreePluginPortworxUnregister MemoryManager ServiceTrafficDistribution "
        "StructuredAuthorizationConfiguration TopologyAwareHints WatchFromStorageWithoutResourceVersion"
    ),
    37: (
        "APIServerTracing AnonymousAuthConfigurableEndpoints AnyVolumeDataSource AuthorizeNodeWithSelectors "
        "AuthorizeWithSelectors BtreeWatchCache ConsistentListFromCache GangScheduling JobBackoffLimitPerIndex "
        "JobPodReplacementPolicy JobSuccessPolicy LogarithmicScaleDown OrderedNamespaceDeletion "
        "PodLifecycleSleepAction PodLifecycleSleepActionAllowZero PreventStaticPodAPIReferences "
        "RelaxedDNSSearchValidation ResilientWatchCacheInitialization RetryGenerateName SchedulerQueueingHints "
        "SidecarContainers StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf "
        "StructuredAuthenticationConfiguration WorkloadAwarePreemption"
    ),
}
_LOCKED_ON = {
    30: (
        "AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint CloudDualStackNodeIPs "
        "ConsistentHTTPGetHandlers HPAContainerMetrics LegacyServiceAccountTokenCleanUp "
        "MinDomainsInPodTopologySpread NewVolumeManagerReconstruction PodHostIPs PodSchedulingReadiness "
        "StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares"
    ),
    31: (
        "AppArmor AppArmorFields DevicePluginCDIDevices DisableCloudProviders "
        "DisableKubeletCloudCredentialProviders ElasticIndexedJob JobPodFailurePolicy "
        "KubeProxyDrainingTerminatingNodes LogarithmicScaleDown PDBUnhealthyPodEvictionPolicy "
        "PersistentVolumeLastPhaseTransitionTime PodDisruptionConditions StatefulSetStartOrdinal"
    ),
    32: (
        "ComponentSLIs CronJobsScheduledAnnotation CustomResourceFieldSelectors LoadBalancerIPMode MemoryManager "
        "PodIndexLabel RetryGenerateName ServiceAccountTokenJTI ServiceAccountTokenNodeBindingValidation "
        "ServiceAccountTokenPodNodeInfo SizeMemoryBackedVolumes StatefulSetAutoDeletePVC "
        "StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks StructuredAuthorizationConfiguration"
    ),
    33: (
        "AnyVolumeDataSource BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting CSIMigrationPortworx "
        "HonorPVReclaimPolicy JobBackoffLimitPerIndex JobSuccessPolicy MatchLabelKeysInPodAffinity "
        "NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread RecursiveReadOnlyMounts "
        "ServiceAccountTokenNodeBinding ServiceTrafficDistribution SidecarContainers TopologyAwareHints"
    ),
    34: (
        "APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors AuthorizeWithSelectors "
        "ConsistentListFromCache JobPodReplacementPolicy KubeletCgroupDriverFromCRI KubeletTracing "
        "MultiCIDRServiceAllocator NodeSwap OrderedNamespaceDeletion PodLifecycleSleepAction "
        "PodLifecycleSleepActionAllowZero ProbeHostPodSecurityStandards RecoverVolumeExpansionFailure "
        "RelaxedDNSSearchValidation RelaxedEnvironmentVariableValidation ResilientWatchCacheInitialization "
        "SchedulerQueueingHints SeparateTaintEvictionController StreamingCollectionEncodingToJSON "
        "StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration WinDSR WinOverlay"
    ),
    35: (
        "AggregatedDiscoveryRemoveBetaType DisableAllocatorDualWrite DynamicResourceAllocation ExecProbeTimeout "
        "ImageMaximumGCAge InPlacePodVerticalScaling JobManagedBy PodObservedGenerationTracking "
        "PreferSameTrafficDistribution SupplementalGroupsPolicy SystemdWatchdog"
    ),
    36: (
        "CSIServiceAccountTokenSecrets DRAAdminAccess DeclarativeValidation DisableNodeKubeProxyVersion "
        "ExternalServiceAccountTokenSigner ImageVolume InOrderInformers KubeletFineGrainedAuthz KubeletPSI "
        "KubeletPodResourcesDynamicResources KubeletPodResourcesGet MutableCSINodeAllocatableCount NodeLogQuery "
        "ProcMountType SELinuxChangePolicy SELinuxMountReadWriteOncePod TopologyManagerPolicyOptions "
        "UserNamespacesSupport VolumeAttributesClass"
    ),
    37: (
        "DRAExtendedResource DRAPrioritizedList DRAResourceClaimDeviceStatus DisableCPUQuotaWithExclusiveCPUs "
        "HPAConfigurableTolerance HostnameOverride InPlacePodVerticalScalingInitContainers NodeDeclaredFeatures "
        "PLEGOnDemandRelist PodReadyToStartContainersCondition RelaxedServiceNameValidation "
        "WatchCacheInitializationPostStartHook"
    ),
}
_LOCKED_OFF = {
    32: "AllowServiceLBStatusOnNonLB",
    33: "WatchFromStorageWithoutResourceVersion",
    35: "AllowOverwriteTerminationGracePeriodSeconds",
    36: "GitRepoVolumeDriver SeparateCacheWatchRPC",
    37: "DeclarativeValidationTakeover",
}


def first_refused(table: ByMinor, names: Iterable[str], target: int) -> list[tuple[str, int]]:
    """Those that the minor `target` refuses, each with the first minor that does."""
    given = set(names)
    return sorted((name, minor) for minor, row in table.items() if minor <= target for name in given & {*row.split()})


def refused_gates(gates: Mapping[str, bool], target: int) -> Iterator[str]:
    """In words, each to follow the component's name."""
    removed = dict(first_refused(_GATES, gates, target))
    for name, minor in removed.items():
        yield f"1.{minor} and later have no feature gate {name}"
    for locked, table in ((True, _LOCKED_ON), (False, _LOCKED_OFF)):
        opposed = (name for name, value in gates.items() if value != locked and name not in removed)
        for name, minor in first_refused(table, opposed, target):
            yield f"1.{minor} and later cannot turn the feature gate {name} {'off' if locked else 'on'}"


def gates_in(flag: str) -> dict[str, bool]:
    """Of the value of --feature-gates, in which a name may follow `kube:`."""
    pairs = (each.strip().removeprefix("kube:").partition("=") for each in flag.split(","))
    return {name.strip(): value.strip().lower() in ("true", "t", "1") for name, _is, value in pairs if value}
