# Built from deploy/Dockerfile. A released chart names its release's image here.
image:
  repository: pulumi-unwind
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: ""
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# A private certificate authority, for Keycloak, Che, a Pulumi backend or a proxy. Name a ConfigMap or a Secret in the
# release's namespace. It is trusted beside the public ones.
ca:
  configMapName: ""
  secretName: ""
  key: ca.crt

# controller, controller.destroyPods, service, service.sweepPods and maintenance each also take:
#   tolerations, nodeSelector, affinity, priorityClassName, podAnnotations, podLabels, extraEnv, resources
# controller, service and maintenance also take:
#   annotations (of the Deployment or CronJob), serviceAccountAnnotations, extraEnvFrom

controller:
  enabled: true
  # One leads, and the others stand by.
  replicas: 2
  leaseDuration: 15s
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
  # The pods of `destroy` steps. They get image.pullSecrets and ca too.
  destroyPods: {}
  # Alerts, as a PrometheusRule for the Prometheus operator.
  alerts:
    enabled: false
    # Labels by which your Prometheus selects its rules.
    labels: {}
    # How long a policy may be unarmed, degraded or blocked.
    for: 15m

# What policies may name: the controller may read, patch and delete these in every namespace, and nothing else.
rbac:
  # Every resource of these API groups, such as shop.example.com or apps.
  apiGroups: []
  # These resources of the core group. A drain needs namespaces, services, persistentvolumeclaims and pods.
  coreResources: []
  # Further rules, as in a ClusterRole.
  extraRules: []

service:
  enabled: false
  replicas: 2
  # The Service's name, by default RELEASE-service, and its type, port and annotations.
  name: ""
  type: ClusterIP
  port: 8080
  serviceAnnotations: {}
  # The URL of the Keycloak realm whose tokens it takes.
  issuer: ""
  audience: ""
  # The claim by which Che names users; by default preferred_username.
  usernameClaim: ""
  # Further arguments of `unwind serve`.
  args: []
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }

  # The rest holds for maintenance too.
  # The users' namespaces in which it may clean; by default all.
  namespaces: []
  # A claim with a folder for each namespace, to mount in the service. Without it, short-lived pods mount users' claims.
  volumeClaim: ""
  # With volumeClaim: who owns the files.
  runAsUser: null
  # For those pods: any image with node; by default the service's own.
  sweepImage: ""
  sweepPods:
    # These pods run in users' namespaces, so each of those needs the Secrets.
    pullSecrets: []

# A CronJob that removes every user's orphan folders. It passes over users whose workspaces run.
maintenance:
  enabled: false
  schedule: "0 3 * * *"
  timeZone: ""
  suspend: false
  # Further arguments of `unwind workspaces clean`, such as --dry-run or --keep=GLOBS.
  args: []
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
