- name: fw-flash
  description: Flashes a firmware image to a board over USB and verifies its checksum.
  tags: [firmware, usb, boards]
  capabilities: [program a dev board]
- name: serial-tail
  description: Streams a device's serial console with timestamps and decoded log levels.
  tags: [uart, logs]
  capabilities: [watch device logs]
- name: power-profile
  description: Records a device's current draw and estimates battery life.
  tags: [power, battery]
  capabilities: [measure sleep current]
- name: bom-cost
  description: Prices a bill of materials from distributors' stock at a given quantity.
  tags: [bom, parts, purchasing]
  capabilities: [quote parts for a build]
- name: mqtt-replay
  description: Publishes recorded sensor messages to a test MQTT broker at their original pace.
  tags: [mqtt, testing, telemetry]
  capabilities: [replay telemetry]
- name: pin-check
  description: Finds conflicting pin assignments between the schematic and the device tree.
  tags: [hardware, devicetree]
  capabilities: [check pin muxing]
- name: cert-provision
  description: Issues a device certificate and writes it to the secure element at the factory.
  tags: [factory, security, pki]
  capabilities: [give a device its identity]
- name: ble-scan
  description: Lists nearby Bluetooth devices with their signal strength and advertised services.
  tags: [bluetooth, radio]
  capabilities: [discover BLE devices]
- name: stack-usage
  description: Reports each RTOS task's worst-case stack use from the linker's output.
  tags: [rtos, memory]
  capabilities: [find stack overflows early]
- name: rma-lookup
  description: Shows a returned unit's build date, test results and firmware history by serial number.
  tags: [returns, support]
  capabilities: [trace a unit]
