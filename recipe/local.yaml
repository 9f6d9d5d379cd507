# What conda-forge's own pins say for Linux, for a build outside a feedstock.
python: ["3.12"]
go_cgo_compiler: [go-cgo]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
