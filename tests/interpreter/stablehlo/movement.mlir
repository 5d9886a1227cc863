func.func @slices_are_moved_into_bounds() {
  %x = stablehlo.iota dim = 0 : tensor<5xi32>
  %far = stablehlo.constant dense<18446744073709551615> : tensor<ui64>
  %end = stablehlo.dynamic_slice %x, %far, sizes = [2] : (tensor<5xi32>, tensor<ui64>) -> tensor<2xi32>
  %before = stablehlo.constant dense<-3> : tensor<i8>
  %y = stablehlo.dynamic_update_slice %x, %end, %before
      : (tensor<5xi32>, tensor<2xi32>, tensor<i8>) -> tensor<5xi32>
  check.expect_eq_const %y, dense<[3, 4, 2, 3, 4]> : tensor<5xi32>
  check.expect_eq_const %x, dense<[0, 1, 2, 3, 4]> : tensor<5xi32>
  return
}

func.func @dynamic_shapes() {
  %three = stablehlo.constant dense<3> : tensor<1xi64>
  %one = stablehlo.constant dense<1> : tensor<1xi64>
  %minus_one = stablehlo.constant dense<-1> : tensor<1xi64>
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %x = stablehlo.dynamic_iota %three, dim = 0 : (tensor<1xi64>) -> tensor<?xi32>
  // 9 1 9 2 9
  %padded = stablehlo.dynamic_pad %x, %nine, %minus_one, %one, %one
      : (tensor<?xi32>, tensor<i32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xi32>
  %size = stablehlo.get_dimension_size %padded, dim = 0 : (tensor<?xi32>) -> tensor<i32>
  check.expect_eq_const %size, dense<5> : tensor<i32>
  %part = stablehlo.real_dynamic_slice %padded, %one, %three, %one
      : (tensor<?xi32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xi32>
  %shape = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
  %wide = stablehlo.dynamic_broadcast_in_dim %part, %shape, dims = [0]
      : (tensor<?xi32>, tensor<2xi64>) -> tensor<?x?xi32>
  %turned = stablehlo.reverse %shape, dims = [0] : tensor<2xi64>
  %y = stablehlo.dynamic_reshape %wide, %turned : (tensor<?x?xi32>, tensor<2xi64>) -> tensor<3x2xi32>
  check.expect_eq_const %y, dense<[[1, 1], [1, 9], [9, 9]]> : tensor<3x2xi32>
  return
}

func.func @gather_with_a_batch_and_its_window_first() {
  %x = stablehlo.constant dense<[[0, 1, 2, 3], [10, 11, 12, 13]]> : tensor<2x4xi32>
  %at = stablehlo.constant dense<[[1, 7], [-2, 1]]> : tensor<2x2xi32>
  %y = "stablehlo.gather"(%x, %at) {slice_sizes = array<i64: 1, 2>,
      dimension_numbers = #stablehlo.gather<offset_dims = [0], operand_batching_dims = [0],
        start_indices_batching_dims = [1], start_index_map = [1], index_vector_dim = 2>}
      : (tensor<2x4xi32>, tensor<2x2xi32>) -> tensor<2x2x2xi32>
  check.expect_eq_const %y, dense<[[[1, 12], [0, 11]], [[2, 13], [1, 12]]]> : tensor<2x2x2xi32>
  return
}

func.func @the_last_update_wins_and_a_window_is_cut_at_the_edge() {
  %x = stablehlo.constant dense<0> : tensor<5xi32>
  %at = stablehlo.constant dense<[[0, 1, 4]]> : tensor<1x3xi32>
  %updates = stablehlo.constant dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>
  %y = "stablehlo.scatter"(%x, %at, %updates) ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    stablehlo.return %new : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
        scatter_dims_to_operand_dims = [0]>}
      : (tensor<5xi32>, tensor<1x3xi32>, tensor<3x2xi32>) -> tensor<5xi32>
  check.expect_eq_const %y, dense<[1, 3, 4, 0, 5]> : tensor<5xi32>
  return
}

func.func @select_and_scatter_never_selects_padding() {
  %x = stablehlo.constant dense<[-5, -1, -1, -7]> : tensor<4xi32>
  %source = stablehlo.constant dense<[1, 10, 100, 1000, 10000]> : tensor<5xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %y = "stablehlo.select_and_scatter"(%x, %source, %zero) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare GE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 2>, padding = dense<1> : tensor<1x2xi64>}
      : (tensor<4xi32>, tensor<5xi32>, tensor<i32>) -> tensor<4xi32>
  check.expect_eq_const %y, dense<[1, 110, 1000, 10000]> : tensor<4xi32>
  return
}

func.func @loops_tuples_and_branches() {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<100> : tensor<i32>
  %start = stablehlo.tuple %one, %one : tuple<tensor<i32>, tensor<i32>>
  %end = stablehlo.while(%pair = %start) : tuple<tensor<i32>, tensor<i32>>
  cond {
    %b = stablehlo.get_tuple_element %pair[1] : (tuple<tensor<i32>, tensor<i32>>) -> tensor<i32>
    %go = stablehlo.compare LT, %b, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %a = stablehlo.get_tuple_element %pair[0] : (tuple<tensor<i32>, tensor<i32>>) -> tensor<i32>
    %b = stablehlo.get_tuple_element %pair[1] : (tuple<tensor<i32>, tensor<i32>>) -> tensor<i32>
    %sum = stablehlo.add %a, %b : tensor<i32>
    %next = stablehlo.tuple %b, %sum : tuple<tensor<i32>, tensor<i32>>
    stablehlo.return %next : tuple<tensor<i32>, tensor<i32>>
  }
  %fibonacci = stablehlo.get_tuple_element %end[1] : (tuple<tensor<i32>, tensor<i32>>) -> tensor<i32>
  %last = "stablehlo.case"(%limit) ({
    stablehlo.return %one : tensor<i32>
  }, {
    stablehlo.return %fibonacci : tensor<i32>
  }) : (tensor<i32>) -> tensor<i32>
  check.expect_eq_const %last, dense<144> : tensor<i32>
  return
}
