import type { CodeCatalogue } from "../../core/errors.js";

export const codes: CodeCatalogue = {
  "aws-credentials-rejected": {
    means: "AWS rejected the credentials that the stack's provider would use, or wouldn't let them assume its role.",
    remedy:
      "Log in again or set fresh credentials. Keys given to the provider itself are saved in the state, and only `pulumi up` replaces them.",
  },
  "aws-wrong-account": {
    means:
      "The credentials belong to another account than the ARNs in the state, or to one that the provider rules out. In another account everything reads as not found, so Pulumi would forget live resources.",
    remedy:
      "Use credentials for the account that the message names. Where one provider has made resources in two accounts, remove those of one with `pulumi destroy --target` and that account's credentials.",
  },
  "aws-wrong-region": {
    means: "The provider would use another region than the ARNs in the state, where everything reads as not found.",
    remedy: "Set `AWS_REGION` to the region that the message names, or correct the provider's `region`.",
  },
  "aws-unreachable": {
    means: "AWS's token service, or a custom endpoint that the provider would call, doesn't answer.",
    remedy:
      "Check the address, the network and the proxy settings. No force word applies, as silence doesn't prove that anything is gone. For an emulator that is gone with its data, run the `pulumi state delete` that the message gives.",
  },
  "aws-cluster-replaced": {
    means:
      "An EKS cluster has the name that the state records, but another endpoint: it was deleted and created again.",
    remedy:
      "If it is someone else's, remove the entry and its dependents with `pulumi state delete`. `--force foreign` deletes the cluster that now has the name.",
  },
  "aws-cluster-in-use": {
    means:
      "An EKS cluster has a node group, Fargate profile or capability that wouldn't be deleted before it, so EKS would refuse to delete the cluster.",
    remedy: "If a stack records it, destroy that stack first. `--force leftovers` deletes one that no stack records.",
  },
  "aws-deletion-protection": {
    means: "AWS would refuse to delete a database, load balancer, cluster or the like, because it is protected.",
    remedy:
      "Turn off the setting that the message names, in the program or with the command given. No force word does.",
  },
  "aws-final-snapshot": {
    means: "A database is to leave a final snapshot but has no name for it, so the provider would refuse to delete it.",
    remedy: "Set `finalSnapshotIdentifier` or `skipFinalSnapshot` in the program, and run `pulumi up`.",
  },
  "aws-not-empty": {
    means: "A bucket, hosted zone or image repository holds something that no stack of this run would delete.",
    remedy: "Save what you need and empty it. `--force data` empties it for good, old versions included.",
  },
  "aws-empty-failed": {
    means:
      "`--force data` couldn't empty a store: a right is missing, an object is locked, or something keeps writing.",
    remedy: "Fix the cause that the message gives, and run the command again.",
  },
  "aws-balancers-remain": {
    means:
      "AWS still shows load balancers, target groups or their security groups for a cluster that is about to go. Nothing would delete them afterwards.",
    remedy:
      "Delete the Services, Ingresses and Gateways behind them while their controller runs, or raise `--resource-timeout`. `--force leftovers` deletes the cluster, and then them.",
  },
  "aws-leftovers": {
    means:
      "A cluster has left interfaces, security groups, instances or load balancers that hold a VPC, subnet or security group that is to go.",
    remedy:
      "Run the command again with `--force leftovers`, which deletes what that cluster provably owns and no more.",
  },
};
