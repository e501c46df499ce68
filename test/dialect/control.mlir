// RUN: %{round-trip} %s | FileCheck %s

// CHECK-LABEL: @for
tile.op @for(%a: i64, %b: i64) grid(1) {
  // CHECK-NEXT: %[[ONE:.*]] = constant 1 : i64
  // CHECK: %[[INIT:.*]] = broadcast
  // CHECK-NEXT: scf.for %[[K:.*]] = %a to %b step %[[ONE]] iter_args(%[[SUM:.*]] = %[[INIT]])
  // CHECK-NEXT: %[[WIDE:.*]] = tile.broadcast %[[K]]
  // CHECK-NEXT: %[[NEXT:.*]] = tile.add %[[SUM]], %[[WIDE]]
  // CHECK-NEXT: scf.yield %[[NEXT]]
  %total = for %k = %a to %b iter(%sum = 0 : tile<8 x i64>) {
    yield %sum + %k
  }
}

// CHECK-LABEL: @a_step_of_any_sign
tile.op @a_step_of_any_sign(%a: i64, %b: i64, %s: i64) grid(1) {
  // scf.for only counts up, and by at least 1.
  // CHECK: %[[DOWN:.*]] = lt %s
  // CHECK: %[[A:.*]] = select %[[DOWN]], %{{.*}}, %a
  // CHECK: %[[B:.*]] = select %[[DOWN]], %{{.*}}, %b
  // CHECK: %[[S:.*]] = select %[[DOWN]], %{{.*}}, %s
  // CHECK: %[[RUNS:.*]] = gt %[[S]]
  // CHECK: %[[END:.*]] = select %[[RUNS]], %[[B]], %[[A]]
  // CHECK: %[[STEP:.*]] = max %[[S]]
  // CHECK: scf.for %{{.*}} = %[[A]] to %[[END]] step %[[STEP]]
  for %k = %a to %b step %s {}
}

// CHECK-LABEL: @if
tile.op @if(%b: i1) grid(1) {
  // The first branch fixes the types, and the second is broadcast to them.
  // CHECK-NEXT: scf.if %b -> (!tile.tile<8 x i32>) {
  // CHECK: } else {
  // CHECK-NEXT: tile.constant 7 : i32
  // CHECK-NEXT: tile.broadcast
  %v = if %b {
    %k = iota : tile<8 x i32>
    yield %k
  } else {
    yield 7
  }
  // CHECK: scf.if %b {
  // CHECK-NEXT: tile.print
  if %b {
    print "v", %v
  }
}

// CHECK-LABEL: @while
tile.op @while(%n: i64) grid(1) {
  // CHECK: scf.while (%[[P:.*]] = %{{.*}}) : (i64) -> i64 {
  // CHECK-NEXT: %[[GO:.*]] = tile.lt %[[P]], %n
  // CHECK-NEXT: scf.condition(%[[GO]]) %[[P]]
  // CHECK: ^bb0(%[[Q:.*]]: i64):
  // CHECK-NEXT: tile.add %[[Q]], %[[Q]]
  %power = while iter(%p = 1) lt(%p, %n) {
    yield %p + %p
  }
}
