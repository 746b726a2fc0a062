// A small renderer with ray queries: opaque meshes, a fence with holes, and spheres inside boxes.
// Each surface that a ray hits casts a shadow ray, and reflects the ray once more.

static const int BOUNCES = 3;
static const float NEAR = 0.01;
static const float FAR = 100.0;
static const float REFLECTANCE = 0.3;

RaytracingAccelerationStructure scene;
// For each triangle, in its mesh's space. An instance's custom index is its mesh's first triangle.
StructuredBuffer<float4> normals;
// The centre and the radius.
StructuredBuffer<float4> spheres;
RWStructuredBuffer<float4> picture;

struct Hit
{
    float t;
    float3 normal;
    uint instance;
};

// The nearer of the two places where the ray meets a sphere, or -1.
float meetSphere(float4 sphere, float3 origin, float3 direction)
{
    float a = dot(direction, direction);
    float nearest = dot(sphere.xyz - origin, direction) / a;
    float3 offset = origin + nearest * direction - sphere.xyz;
    float rest = sphere.w * sphere.w - dot(offset, offset);
    return rest > 0 ? nearest - sqrt(rest / a) : -1;
}

bool isSolid(float2 barycentrics)
{
    int2 cell = int2(barycentrics * 8);
    return (cell.x + cell.y) % 2 == 0;
}

bool trace<let FLAGS : uint>(float3 origin, float3 direction, out Hit hit)
{
    RayQuery<FLAGS> query;
    query.TraceRayInline(scene, RAY_FLAG_NONE, 0xff, RayDesc(origin, NEAR, direction, FAR));
    while (query.Proceed())
    {
        if (query.CandidateType() == CANDIDATE_NON_OPAQUE_TRIANGLE)
        {
            if (isSolid(query.CandidateTriangleBarycentrics()))
                query.CommitNonOpaqueTriangleHit();
        }
        else
        {
            float t = meetSphere(spheres[query.CandidatePrimitiveIndex()],
                query.CandidateObjectRayOrigin(), query.CandidateObjectRayDirection());
            float end = query.CommittedStatus() == COMMITTED_NOTHING ? FAR : query.CommittedRayT();
            if (t >= NEAR && t <= end)
                query.CommitProceduralPrimitiveHit(t);
        }
    }
    hit = {};
    if (query.CommittedStatus() == COMMITTED_NOTHING)
        return false;

    hit.t = query.CommittedRayT();
    hit.instance = query.CommittedInstanceIndex();
    float3 normal;
    if (query.CommittedStatus() == COMMITTED_TRIANGLE_HIT)
    {
        normal = normals[query.CommittedInstanceID() + query.CommittedPrimitiveIndex()].xyz;
        normal *= query.CommittedTriangleFrontFace() ? 1 : -1;
    }
    else
    {
        float3 point = query.CommittedObjectRayOrigin() + hit.t * query.CommittedObjectRayDirection();
        normal = point - spheres[query.CommittedPrimitiveIndex()].xyz;
    }
    hit.normal = normalize(mul(normal, (float3x3)query.CommittedWorldToObject3x4()));
    return true;
}

[shader("compute")]
[numthreads(8, 8, 1)]
void render(uint3 pixel: SV_DispatchThreadID, uniform uint size, uniform float3 eye, uniform float3 sun)
{
    float2 film = (float2(pixel.xy) + 0.5) / size * 2 - 1;
    float3 origin = eye;
    float3 direction = normalize(float3(film.x, -film.y - 0.9, -1.6));
    float3 colour = 0;
    float weight = 1;
    for (int bounce = 0; bounce < BOUNCES; bounce++)
    {
        Hit hit;
        if (!trace<RAY_FLAG_NONE>(origin, direction, hit))
        {
            colour += weight * float3(0.4, 0.6, 0.9) * (0.75 + 0.25 * direction.y);
            break;
        }
        origin += hit.t * direction;
        float light = max(dot(hit.normal, sun), 0);
        Hit blocker;
        if (light > 0 && trace<RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH>(origin, sun, blocker))
            light = 0;
        float3 albedo = 0.3 + 0.1 * float3((hit.instance + 1) * uint3(1, 3, 5) % 7);
        colour += weight * albedo * (0.15 + 0.7 * light);
        direction = reflect(direction, hit.normal);
        weight *= REFLECTANCE;
    }
    picture[pixel.y * size + pixel.x] = float4(colour, 1);
}
