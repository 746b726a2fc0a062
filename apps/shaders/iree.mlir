// One program for each section. Its arguments are filled with seeded random values.
!T = tensor<33x47xf32>
func.func @functions(%a: tensor<33x47xf32>, %b: tensor<33x47xf32>) -> !T {
  %0 = stablehlo.exponential %a : !T
  %1 = stablehlo.sine %b : !T
  %2 = stablehlo.atan2 %1, %0 : !T
  %3 = stablehlo.power %0, %b : !T
  %4 = stablehlo.log_plus_one %3 : !T
  %5 = stablehlo.rsqrt %0 : !T
  %6 = stablehlo.tanh %2 : !T
  %7 = stablehlo.logistic %4 : !T
  %8 = stablehlo.multiply %5, %6 : !T
  %9 = stablehlo.subtract %8, %7 : !T
  return %9 : !T
}
// -----
!T = tensor<1000xi32>
func.func @integers(%a: tensor<1000xi32>, %b: tensor<1000xi32>) -> !T {
  %c = stablehlo.constant dense<13> : !T
  %0 = stablehlo.shift_right_arithmetic %b, %c : !T
  %1 = stablehlo.or %0, %c : !T
  %2 = stablehlo.divide %a, %1 : !T
  %3 = stablehlo.remainder %a, %1 : !T
  %4 = stablehlo.compare LT, %a, %b : (!T, !T) -> tensor<1000xi1>
  %5 = stablehlo.select %4, %2, %3 : tensor<1000xi1>, !T
  %6 = stablehlo.count_leading_zeros %0 : !T
  %7 = stablehlo.xor %5, %6 : !T
  return %7 : !T
}
// -----
func.func @mixed_widths(%a: tensor<515xi8>, %b: tensor<515xi16>, %c: tensor<515xi32>) -> tensor<515xi16> {
  %0 = stablehlo.convert %a : (tensor<515xi8>) -> tensor<515xi16>
  %1 = stablehlo.convert %c : (tensor<515xi32>) -> tensor<515xi16>
  %2 = stablehlo.multiply %0, %b : tensor<515xi16>
  %3 = stablehlo.maximum %2, %1 : tensor<515xi16>
  return %3 : tensor<515xi16>
}
// -----
func.func @matmul(%a: tensor<128x96xf32>, %b: tensor<96x256xf32>) -> tensor<128x256xf32> {
  %0 = stablehlo.dot %a, %b : (tensor<128x96xf32>, tensor<96x256xf32>) -> tensor<128x256xf32>
  return %0 : tensor<128x256xf32>
}
// -----
func.func @matmul_odd(%a: tensor<37x29xf32>, %b: tensor<29x51xf32>) -> tensor<37x51xf32> {
  %0 = stablehlo.dot %a, %b : (tensor<37x29xf32>, tensor<29x51xf32>) -> tensor<37x51xf32>
  return %0 : tensor<37x51xf32>
}
// -----
func.func @matmul_half(%a: tensor<64x32xf16>, %b: tensor<32x128xf16>) -> tensor<64x128xf16> {
  %0 = stablehlo.dot %a, %b : (tensor<64x32xf16>, tensor<32x128xf16>) -> tensor<64x128xf16>
  return %0 : tensor<64x128xf16>
}
// -----
func.func @matmul_bytes(%a: tensor<31x37xi8>, %b: tensor<37x19xi8>) -> tensor<31x19xi32> {
  %0 = stablehlo.dot %a, %b : (tensor<31x37xi8>, tensor<37x19xi8>) -> tensor<31x19xi32>
  return %0 : tensor<31x19xi32>
}
// -----
func.func @batched_matmul(%a: tensor<3x32x16xf32>, %b: tensor<3x16x64xf32>) -> tensor<3x32x64xf32> {
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [1]
      : (tensor<3x32x16xf32>, tensor<3x16x64xf32>) -> tensor<3x32x64xf32>
  return %0 : tensor<3x32x64xf32>
}
// -----
func.func @convolution(%image: tensor<1x16x16x8xf32>, %filter: tensor<3x3x8x16xf32>) -> tensor<1x16x16x16xf32> {
  %0 = stablehlo.convolution(%image, %filter)
      dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {pad = [[1, 1], [1, 1]]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x16x16x8xf32>, tensor<3x3x8x16xf32>) -> tensor<1x16x16x16xf32>
  return %0 : tensor<1x16x16x16xf32>
}
// -----
!T = tensor<12x1024xf32>
func.func @softmax(%a: tensor<12x1024xf32>) -> !T {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.exponential %a : !T
  %1 = stablehlo.reduce(%0 init: %zero) applies stablehlo.add across dimensions = [1]
      : (!T, tensor<f32>) -> tensor<12xf32>
  %2 = stablehlo.broadcast_in_dim %1, dims = [0] : (tensor<12xf32>) -> !T
  %3 = stablehlo.divide %0, %2 : !T
  return %3 : !T
}
// -----
func.func @row_maximum(%a: tensor<7x512xi32>) -> tensor<7xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0 = stablehlo.reduce(%a init: %zero) applies stablehlo.maximum across dimensions = [1]
      : (tensor<7x512xi32>, tensor<i32>) -> tensor<7xi32>
  return %0 : tensor<7xi32>
}
// -----
func.func @rearrange(%a: tensor<6x20x9xf32>) -> tensor<12x6x41xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.transpose %a, dims = [2, 0, 1] : (tensor<6x20x9xf32>) -> tensor<9x6x20xf32>
  %1 = stablehlo.reverse %0, dims = [2] : tensor<9x6x20xf32>
  %2 = stablehlo.pad %1, %zero, low = [1, 0, 2], high = [2, 0, 0], interior = [0, 0, 1]
      : (tensor<9x6x20xf32>, tensor<f32>) -> tensor<12x6x41xf32>
  return %2 : tensor<12x6x41xf32>
}
// -----
func.func @gather(%table: tensor<64x10xf32>, %keys: tensor<90x1xi32>) -> tensor<90x10xf32> {
  %mask = stablehlo.constant dense<63> : tensor<90x1xi32>
  %rows = stablehlo.and %keys, %mask : tensor<90x1xi32>
  %0 = "stablehlo.gather"(%table, %rows) {
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
                                          start_index_map = [0], index_vector_dim = 1>,
    slice_sizes = array<i64: 1, 10>
  } : (tensor<64x10xf32>, tensor<90x1xi32>) -> tensor<90x10xf32>
  return %0 : tensor<90x10xf32>
}
// -----
func.func @sort(%a: tensor<5x40xi32>) -> tensor<5x40xi32> {
  %0 = "stablehlo.sort"(%a) ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %less = stablehlo.compare LT, %x, %y : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 1 : i64} : (tensor<5x40xi32>) -> tensor<5x40xi32>
  return %0 : tensor<5x40xi32>
}
