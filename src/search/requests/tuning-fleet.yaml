- name: vehicle-locate
  description: Gives the current GPS position of a vehicle.
  tags: [gps, tracking]
  capabilities: [where is a van]
- name: route-plan
  description: Orders a day's delivery stops into the shortest route.
  tags: [routing]
  capabilities: [optimize a route]
- name: fuel-log
  description: Records a refuelling with litres, price and odometer reading.
- name: service-due
  description: Lists the vehicles that are due for maintenance.
  tags: [maintenance]
  capabilities: [upcoming services]
- name: driver-hours
  description: Checks a driver's hours against the legal driving limits.
  tags: [compliance]
  capabilities: [tachograph check]
- name: label-print
  description: Prints a shipping label for a parcel.
  tags: [shipping]
- name: stock-count
  description: Shows how many units of an item are in each warehouse.
  tags: [inventory]
  capabilities: [stock level]
- name: dock-book
  description: Reserves a loading dock slot for a carrier.
- name: customs-form
  description: Fills in a customs declaration for an export shipment.
  tags: [customs, export]
- name: damage-claim
  description: Files a claim with the carrier for damaged goods.
  tags: [claims]
- name: eta-notify
  description: Emails a customer the expected arrival time of their delivery.
- name: co2-report
  description: Estimates the fleet's carbon emissions for a period.
  tags: [sustainability]
