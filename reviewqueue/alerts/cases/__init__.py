"""Cases: alerts, payments and entities that are worked as one."""
