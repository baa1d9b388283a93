- name: cert-expiry
  description: Reports how many days are left on the TLS certificates of our domains.
  tags: [tls, monitoring]
  capabilities: [check certificate expiration]
- name: pod-logs
  description: Tails logs from all Kubernetes pods of a service in one stream.
  tags: [k8s]
- name: deploy-rollback
  description: Rolls a service back to its previous Helm release.
- name: tf-drift
  description: Finds cloud resources that no longer match the Terraform state.
  tags: [terraform, infra]
  capabilities: [detect manual changes]
- name: dns-set
  description: Creates or updates a Route 53 DNS record.
- name: cdn-purge
  description: Invalidates paths in the CloudFront cache.
  capabilities: [evict stale edge content]
- name: cloud-spend
  description: Breaks down the AWS bill by team and service, month over month.
  tags: [aws, finops]
- name: oncall-now
  description: Tells you who is on call in PagerDuty, now or on a given date.
- name: secret-rotate
  description: Rotates a service credential in Vault and restarts whatever uses it.
  tags: [vault, security]
  capabilities: [replace leaked key]
- name: node-drain
  description: Cordons a Kubernetes node and evicts its pods ahead of maintenance.
- name: testflight-push
  description: Uploads an IPA to TestFlight and notifies the beta groups.
  tags: [ios, release]
  capabilities: [distribute iOS beta]
- name: apk-sign
  description: Signs and zipaligns an Android APK or AAB with the release keystore.
- name: play-rollout
  description: Raises or halts the staged rollout percentage on Google Play.
  tags: [android, release]
- name: symbolicate
  description: Turns raw iOS crash addresses into function names and lines using dSYMs.
  capabilities: [readable crash stack traces]
- name: store-shots
  description: Captures app store screenshots on simulators for every device size and locale.
  tags: [mobile, marketing]
  capabilities: [localized screenshots]
- name: bump-build
  description: Increments version and build number across the iOS and Android projects.
- name: atlas-pack
  description: Packs loose sprites into a texture atlas with a frame map.
  tags: [game, 2d]
  capabilities: [build sprite sheet]
- name: tex-compress
  description: Encodes textures to ASTC, ETC2 or BC7 with mipmaps.
  tags: [game, gpu]
- name: mesh-lod
  description: Decimates a 3D mesh into several levels of detail.
  capabilities: [reduce polygon count]
- name: audio-level
  description: Normalizes sound effects and music to a target LUFS.
- name: unused-assets
  description: Lists Unity assets that no scene or prefab references.
  tags: [unity, cleanup]
  capabilities: [find orphaned assets]
- name: status-post
  description: Publishes an incident update on the public status page.
  capabilities: [announce outage, mark incident resolved]
