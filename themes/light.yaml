about: Dark text on a light background
dark: false
background: "#fbfbf9"
text: "#22262e"
dim: "#626977"
bar: "#e6e7e9"
cursor: "#d9e3f3"
chart: "#8497b8"
literal: "#3d5585"
past: "#6a3fc0"
ok: "#1c7238"
info: "#1a62a8"
warning: "#8f5600"
critical: "#bf1f2b"
