// gives: 12 | 128 | 20
func.func @main() -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %c100 = arith.constant 100 : index
  %sum = scf.for %i = %c1 to %c8 step %c3 iter_args(%s = %c0) -> index {
    %next = arith.addi %s, %i : index
    scf.yield %next : index
  }
  %power = scf.while (%p = %c1) : (index) -> index {
    %small = arith.cmpi slt, %p, %c100 : index
    scf.condition(%small) %p : index
  } do {
  ^bb0(%p: index):
    %twice = arith.addi %p, %p : index
    scf.yield %twice : index
  }
  %picked = scf.index_switch %c3 -> index
  case 1 { scf.yield %c1 : index }
  case 3 { %v = arith.addi %sum, %c8 : index  scf.yield %v : index }
  default { scf.yield %c0 : index }
  return %sum, %power, %picked : index, index, index
}
// -----
// %step is defined in one block and used in another, on every trip.
// gives: 120 | 9
func.func @factorial(%n: i32) -> i32 {
  %step = arith.constant 1 : i32
  cf.br ^test(%n, %step : i32, i32)
^test(%i: i32, %product: i32):
  %more = arith.cmpi sgt, %i, %step : i32
  cf.cond_br %more, ^body, ^done(%product : i32)
^body:
  %next = arith.muli %product, %i : i32
  %less = arith.subi %i, %step : i32
  cf.br ^test(%less, %next : i32, i32)
^done(%result: i32):
  return %result : i32
}
func.func @main() -> (i32, i32) {
  %five = arith.constant 5 : i32
  %nine = arith.constant 9 : i32
  %f = call @factorial(%five) : (i32) -> i32
  cf.switch %five : i32, [default: ^end(%five : i32), 4: ^end(%f : i32), 5: ^end(%nine : i32)]
^end(%x: i32):
  return %f, %x : i32, i32
}
// -----
// gives: 0 0 1 1 2 2 | 6
func.func @main() -> (tensor<3x2xindex>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %e = tensor.empty() : tensor<3x2xindex>
  %rows = scf.forall (%i) in (3) shared_outs(%o = %e) -> tensor<3x2xindex> {
    %row = tensor.splat %i : tensor<2xindex>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %o[%i, 0] [1, 2] [1, 1] : tensor<2xindex> into tensor<3x2xindex>
    }
  }
  %sum = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init (%c0) -> index {
    scf.reduce(%i : index) {
    ^bb0(%a: index, %b: index):
      %s = arith.addi %a, %b : index
      scf.reduce.return %s : index
    }
  }
  return %rows, %sum : tensor<3x2xindex>, index
}
// -----
// gives: -3 | 2 | -2 | 6 | 2 | 3 | 13
func.func @main() -> (index, index, index, index, index, index, index) {
  %x = arith.constant -7 : index
  %zero = arith.constant 0 : index
  %flat = arith.constant 13 : index
  %0 = affine.apply affine_map<(d) -> (d floordiv 3)>(%x)
  %1 = affine.apply affine_map<()[s] -> (s mod 3)>()[%x]
  %2 = affine.max affine_map<(d) -> (d ceildiv 3, d)>(%x)
  %3 = affine.for %i = 0 to 5 step 2 iter_args(%s = %zero) -> index {
    %t = arith.addi %s, %i : index
    affine.yield %t : index
  }
  %4:2 = affine.delinearize_index %flat into (4, 5) : index, index
  %5 = affine.linearize_index [%4#0, %4#1] by (5) : index
  return %0, %1, %2, %3, %4#0, %4#1, %5 : index, index, index, index, index, index, index
}
// -----
// gives: error: never
func.func @main() {
  %false = arith.constant false
  cf.assert %false, "never"
  return
}
// -----
// gives: 0 7 2 7
func.func @main() -> memref<4xindex> {
  %seven = arith.constant 7 : index
  %m = memref.alloc() : memref<4xindex>
  affine.parallel (%i) = (max(0, -1)) to (min(4, 9)) {
    affine.if affine_set<(d) : (d mod 2 == 0, d >= 0)>(%i) {
      affine.store %i, %m[%i] : memref<4xindex>
    } else {
      affine.store %seven, %m[%i] : memref<4xindex>
    }
  }
  return %m : memref<4xindex>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
