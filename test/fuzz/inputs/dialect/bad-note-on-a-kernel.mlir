tile.op @f() grid(1) attributes {gang = 0 : i32, pipelined} {}
