package lorenzo

const AxisZ = axisZ
