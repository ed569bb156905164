image: pulumi-unwind:0.1.0
# The arguments of `unwind`, such as [drain, --namespace, shop-data, --yes, --timeout, 4m]. Never drain the release's
# own namespace: this Job and Helm's record are in it.
args: []
# What it may do in the cluster, as in a ClusterRole.
rules: []
# For `destroy`: a Secret whose keys become its variables, and a ConfigMap that is mounted at /etc/unwind.
secretName: ""
configMapName: ""
# `helm template` leaves the hook out, since `kubectl apply` would run it at once. Set this if Argo CD 3.3 or later
# renders the chart: it runs the hook when the Application is deleted.
argoCd: false
