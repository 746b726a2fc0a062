// Copies padded structs whole, through a function variable and a pointer parameter.
struct Body { position: vec3f, mass: f32, rotation: mat3x3f, extra: array<vec2f, 2> }
@group(0) @binding(0) var<storage, read_write> bodies: array<Body>;

fn rotate(body: ptr<function, Body>, slot: u32) {
    (*body).position = (*body).rotation * (*body).position;
    (*body).mass = determinant((*body).rotation);
    (*body).extra[slot] = (*body).extra[slot].yx;
}

@compute @workgroup_size(16)
fn main(@builtin(global_invocation_id) g: vec3u) {
    var body = bodies[g.x];
    rotate(&body, g.x % 2u);
    bodies[g.x] = body;
}
