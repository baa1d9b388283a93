- name: save-migrate
  description: Upgrades player save files from older schema versions to the current one.
  tags: [saves, schema, players]
  capabilities: [upgrade an old save, report unreadable saves]
- name: match-replay
  description: Replays a recorded multiplayer match on a headless server and reports desyncs.
  tags: [netcode, replay, server]
  capabilities: [find the first desync frame]
- name: loot-sim
  description: Simulates loot table drops and shows the odds of each item rarity.
  tags: [balance, loot, economy]
  capabilities: [estimate drop rates]
- name: shader-warm
  description: Precompiles shader variants for a target platform and stores them in the build cache.
  tags: [shaders, build, console]
  capabilities: [compile shaders ahead of time]
- name: dialog-lint
  description: Checks dialogue scripts for dead branches, missing speakers and lines too long for the text box.
  tags: [narrative, ink, localization]
  capabilities: [find unreachable dialogue]
- name: crash-group
  description: Groups crash dumps from players by stack signature and ranks them by count.
  tags: [crashes, stability]
  capabilities: [top crashes of a build]
- name: steam-upload
  description: Uploads a build to a Steam depot and sets it live on a beta branch.
  tags: [steam, release]
  capabilities: [push a build to Steam]
- name: bot-swarm
  description: Starts scripted bot players against a staging server to measure tick rate under load.
  tags: [load, bots, staging]
  capabilities: [load test a game server]
- name: navmesh-bake
  description: Bakes the navigation mesh of a level and flags islands that agents cannot reach.
  tags: [ai, levels]
  capabilities: [rebuild pathfinding data]
- name: iap-verify
  description: Verifies App Store and Google Play purchase receipts against the sandbox.
  tags: [payments, mobile]
  capabilities: [check a test receipt]
