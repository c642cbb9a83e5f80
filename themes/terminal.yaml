about: The terminal's own 16 colours
dark: true
background: default
text: default
dim: default
bar: default
cursor: default
chart: blue
literal: default
past: magenta
ok: green
info: cyan
warning: yellow
critical: red
series1: cyan
series2: magenta
series3: green
series4: yellow
