# Generated from src/controller/policy.ts by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: teardownpolicies.pulumi-unwind.dev
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: pulumi-unwind.dev
  scope: Cluster
  names:
    kind: TeardownPolicy
    plural: teardownpolicies
    singular: teardownpolicy
    shortNames:
      - teardown
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Kind
          type: string
          jsonPath: .spec.trigger.kind
        - name: Trigger
          type: string
          jsonPath: .spec.trigger.name
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.message
      schema:
        openAPIV3Schema:
          type: object
          description: Runs steps when an object is deleted, and holds that object until they have succeeded.
          required:
            - spec
          properties:
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 63
            spec:
              type: object
              properties:
                trigger:
                  type: object
                  properties:
                    apiVersion:
                      type: string
                      maxLength: 300
                      pattern: ^([a-z0-9][-a-z0-9.]*\x2f)?v[a-z0-9]+$
                    kind:
                      type: string
                      maxLength: 63
                      pattern: ^[A-Z][A-Za-z0-9]*$
                    namespace:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$
                  required:
                    - apiVersion
                    - kind
                    - name
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "it can't be changed, as the old trigger would stay held: make a new policy"
                  description: "The object whose deletion starts the steps: `apiVersion`, `kind`, `namespace`, `name`. It is fixed"
                requires:
                  default: []
                  description: Objects that must exist before the policy is armed, each perhaps with a `condition` that is `True`
                  maxItems: 50
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 300
                        pattern: ^([a-z0-9][-a-z0-9.]*\x2f)?v[a-z0-9]+$
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Z][A-Za-z0-9]*$
                      namespace:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$
                      condition:
                        type: string
                        maxLength: 100
                        pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                    required:
                      - apiVersion
                      - kind
                      - name
                steps:
                  default: []
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  description: In order. Each has a `name`, and one of `delete`, `drain`, `job` and `destroy`
                  maxItems: 50
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      delete:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            maxLength: 300
                            pattern: ^([a-z0-9][-a-z0-9.]*\x2f)?v[a-z0-9]+$
                            description: With `kind`, what to delete
                          kind:
                            type: string
                            maxLength: 63
                            pattern: ^[A-Z][A-Za-z0-9]*$
                          namespace:
                            description: Where, for a namespaced kind
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          allNamespaces:
                            description: In place of `namespace`, with a selector
                            type: boolean
                          name:
                            description: One object
                            type: string
                            maxLength: 253
                            pattern: ^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$
                          selector:
                            description: "In place of `name`: `matchLabels`, `matchExpressions` or both"
                            type: object
                            properties:
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                                  maxLength: 63
                                  pattern: ^[-\w.]*$
                              matchExpressions:
                                maxItems: 20
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      maxLength: 317
                                      pattern: ^[-\w.\x2f]+$
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                    values:
                                      maxItems: 100
                                      type: array
                                      items:
                                        type: string
                                        maxLength: 63
                                        pattern: ^[-\w.]*$
                                  required:
                                    - key
                                    - operator
                            x-kubernetes-validations:
                              - rule: has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) >
                                  0
                                message: "an empty selector would match everything: give a label"
                        required:
                          - apiVersion
                          - kind
                        x-kubernetes-validations:
                          - rule: has(self.name) != has(self.selector)
                            message: give either name or selector
                          - rule: "!has(self.allNamespaces) || !self.allNamespaces || has(self.selector) && !has(self.__namespace__)"
                            message: allNamespaces goes with a selector, and without namespace
                      drain:
                        type: object
                        properties:
                          namespaces:
                            minItems: 1
                            maxItems: 200
                            type: array
                            items:
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                        required:
                          - namespaces
                      job:
                        type: object
                        properties:
                          template:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            description: A pod template. Its containers also get `UNWIND_POLICY` and `UNWIND_TRIGGER_KIND`, `_NAMESPACE`, `_NAME`
                          backoffLimit:
                            default: 0
                            description: How often a failed pod is tried again
                            type: integer
                            minimum: 0
                            maximum: 100
                        required:
                          - template
                      destroy:
                        type: object
                        properties:
                          stack:
                            type: string
                            maxLength: 200
                            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*(\x2f[A-Za-z0-9_.-]+)?$
                            description: "The environment: `dev` or `acme/dev`"
                          secretName:
                            type: string
                            maxLength: 253
                            pattern: ^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$
                            description: "A Secret whose keys become the variables: backend, passphrase, cloud credentials"
                          configMapName:
                            description: A ConfigMap with the key `unwind.yaml`. Without it, the image must hold the config
                            type: string
                            maxLength: 253
                            pattern: ^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$
                          image:
                            description: An image built on ours, in place of the chart's
                            type: string
                            maxLength: 500
                            pattern: ^\S+$
                          serviceAccountName:
                            description: For a cloud role, or for rights in this cluster
                            type: string
                            maxLength: 253
                            pattern: ^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$
                          backupClaimName:
                            description: A claim for state backups, which otherwise go with the pod
                            type: string
                            maxLength: 253
                            pattern: ^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$
                          only:
                            description: As `--only`
                            minItems: 1
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              maxLength: 100
                              pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                          except:
                            description: As `--except`
                            minItems: 1
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              maxLength: 100
                              pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                          remove:
                            description: As `--remove`
                            type: boolean
                          backoffLimit:
                            default: 2
                            description: How often a failed pod is tried again
                            type: integer
                            minimum: 0
                            maximum: 100
                        required:
                          - stack
                          - secretName
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: "[has(self.delete), has(self.drain), has(self.job), has(self.destroy)].exists_one(it, it)"
                        message: give exactly one of delete, drain, job and destroy
                timeout:
                  default: 30m
                  x-kubernetes-validations:
                    - rule: duration(self) > duration('0s') && duration(self) <= duration('500h')
                      message: give 1s to 500h
                  description: For each try of each step
                  type: string
                  maxLength: 20
                  pattern: ^([0-9]{1,4}(h|m|s))+$
                force:
                  default: []
                  description: The risks to accept, as for `--force`
                  maxItems: 20
                  type: array
                  items:
                    type: string
                    enum:
                      - environment
                      - protected
                      - locks
                      - pending
                      - unreachable
                      - finalizers
                      - data
                      - leftovers
                      - foreign
                finalizerGrace:
                  default: 10s
                  description: "What controllers get before `force: [finalizers]` acts"
                  type: string
                  maxLength: 20
                  pattern: ^([0-9]{1,4}(h|m|s))+$
                dryRun:
                  default: false
                  description: Holds and deletes nothing, and lists in status what would go
                  type: boolean
                suspend:
                  default: false
                  description: Begins no further work, and goes on holding the trigger
                  type: boolean
                onPolicyDelete:
                  default: Release
                  description: "When only the policy is deleted: `Release` lets the trigger go, and `Teardown` runs the steps"
                  type: string
                  enum:
                    - Release
                    - Teardown
                releaseGrace:
                  description: How long a deleted policy waits for its trigger's deletion before `Release` (`5s`)
                  type: string
                  maxLength: 20
                  pattern: ^([0-9]{1,4}(h|m|s))+$
                kubeconfigSecretRef:
                  description: "`name` and `key` (`kubeconfig`) of a Secret: the trigger and the targets are in that cluster. It is fixed"
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$
                    key:
                      default: kubeconfig
                      type: string
                      maxLength: 100
                      pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                  required:
                    - name
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "it can't be changed, as the old trigger would stay held: make a new policy"
              required:
                - trigger
              x-kubernetes-validations:
                - rule: has(self.kubeconfigSecretRef) == has(oldSelf.kubeconfigSecretRef)
                  message: "kubeconfigSecretRef: it can't be changed, as the old trigger would stay held: make a new policy"
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                phase:
                  type: string
                  enum:
                    - Waiting
                    - Armed
                    - DryRun
                    - Suspended
                    - Running
                    - Blocked
                    - Completed
                    - Released
                message:
                  type: string
                warnings:
                  type: array
                  items:
                    type: string
                plan:
                  description: What a dry run found
                  type: array
                  items:
                    type: string
                triggerUID:
                  description: The very object that the policy is armed for
                  type: string
                unarmedTriggerUID:
                  description: A trigger that exists, and that the policy could not arm for
                  type: string
                missedTriggerUID:
                  description: The last trigger that was deleted while the policy was not armed
                  type: string
                seen:
                  description: The steps' kinds and targets that have ever been found
                  type: array
                  items:
                    type: string
                run:
                  description: The teardown of the present trigger, or of the last one
                  type: object
                  properties:
                    triggerUID:
                      type: string
                    startedAt:
                      type: string
                      format: date-time
                    finishedAt:
                      type: string
                      format: date-time
                    notes:
                      type: array
                      items:
                        type: string
                    steps:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          startedAt:
                            type: string
                            format: date-time
                          finishedAt:
                            type: string
                            format: date-time
                          notes:
                            type: array
                            items:
                              type: string
                        required:
                          - name
                          - startedAt
                    deferred:
                      description: What can't go before the trigger, and so goes after it
                      type: array
                      items:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          namespace:
                            type: string
                          name:
                            type: string
                          uid:
                            type: string
                        required:
                          - apiVersion
                          - kind
                          - name
                          - uid
                  required:
                    - triggerUID
                    - startedAt
                    - steps
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
