// swift-tools-version: 6.2
import PackageDescription

// Each target lists exactly what it imports. `make build` refuses an import that is not listed. `make lint` refuses one
// that is listed and not used, and any way by which the producer or the fetcher could reach I/O or a clock.

func module(_ name: String, in layer: String, imports: [Target.Dependency], exclude: [String] = []) -> Target {
    .target(name: name, dependencies: imports, path: "Sources/\(layer)/\(name)", exclude: exclude)
}

/// Each C library has one wrapper, which is its only importer in the product.
func shim(_ name: String, debian package: String, pkgConfig: String? = nil) -> Target {
    .systemLibrary(name: name, path: "Sources/Libraries/C/\(name)", pkgConfig: pkgConfig, providers: [.apt([package])])
}

let libraries: [Target] = [
    shim("CCrypto", debian: "libssl-dev"),
    shim("CCurl", debian: "libcurl4-openssl-dev"),
    shim("CKafka", debian: "librdkafka-dev"),
    shim("CLinux", debian: "libc6-dev"),
    shim("CMicroHTTPD", debian: "libmicrohttpd-dev"),
    shim("CSQLite", debian: "libsqlite3-dev"),
    shim("CUTF8Proc", debian: "libutf8proc-dev"),
    shim("CXML", debian: "libxml2-dev", pkgConfig: "libxml-2.0"),
    shim("CXXHash", debian: "libxxhash-dev"),
    shim("CZlib", debian: "zlib1g-dev"),
    shim("CZstd", debian: "libzstd-dev"),
    .target(name: "CReaderFiles", path: "Sources/Libraries/C/CReaderFiles"),

    module("Primitives", in: "Libraries", imports: ["CXXHash"]),
    module(
        "Filter", in: "Libraries", imports: ["CUTF8Proc", "Markup", "Platform", "Primitives", "ThreadmillDocuments"]),
    module("HTTP", in: "Libraries", imports: ["CCurl", "CMicroHTTPD", "Platform", "Primitives"]),

    module("JSON", in: "Libraries", imports: ["Primitives"]),
    module("Kafka", in: "Libraries", imports: ["CKafka", "Platform", "Primitives"]),
    module("Markup", in: "Libraries", imports: ["Primitives"], exclude: ["generate_entities.py"]),
    module("Platform", in: "Libraries", imports: ["CCrypto", "CLinux", "CZlib", "CZstd", "Primitives"]),
    module("SQLite", in: "Libraries", imports: ["CSQLite", "Platform", "Primitives"]),
]

/// No worker imports another.
let pipeline: [Target] = [
    module("Wire", in: "Pipeline", imports: ["Model", "Primitives"]),
    module(
        "Store", in: "Pipeline",
        imports: [
            "DocumentFormat", "JSON", "Markup", "Model", "Platform", "Primitives", "SQLite", "ThreadmillDocuments",
            "Wire",
        ]),
    module("Model", in: "Pipeline", imports: ["Primitives", "ThreadmillDocuments"]),
    module(
        "DocumentFormat", in: "Pipeline", imports: ["JSON", "Markup", "Model", "Primitives", "ThreadmillDocuments"]),
    module(
        "Search", in: "Pipeline",
        imports: [
            "DocumentFormat", "Filter", "JSON", "Model", "Platform", "Primitives", "SQLite", "Store",
            "ThreadmillDocuments",
        ]),
    module("Requests", in: "Pipeline", imports: ["JSON", "Model", "Primitives", "ThreadmillDocuments"]),
    module(
        "Machines", in: "Pipeline", imports: ["Model", "Primitives", "Requests", "Sites", "Wire"]),
    module(
        "Materializer", in: "Pipeline",
        imports: [
            "DocumentFormat", "Feeds", "JSON", "Model", "Platform", "Primitives", "SQLite", "Sites", "Store",
            "ThreadmillDocuments", "Wire",
        ]),
    module(
        "Notifier", in: "Pipeline",
        imports: [
            "DocumentFormat", "Filter", "HTTP", "JSON", "Model", "Platform", "Primitives", "SQLite",
            "ThreadmillDocuments",
        ]),
]

let upstream: [Target] = [
    module(
        "Sites", in: "Upstream",
        imports: ["DocumentFormat", "JSON", "Markup", "Model", "Primitives", "Requests", "ThreadmillDocuments"]),
    module(
        "Feeds", in: "Upstream",
        imports: [
            "CXML", "DocumentFormat", "HTTP", "JSON", "Markup", "Model", "Primitives", "Requests",
            "ThreadmillDocuments",
        ]),
]

let runtime: [Target] = [
    module(
        "Observability", in: "Runtime",
        imports: ["HTTP", "JSON", "Model", "Platform", "Primitives", "ThreadmillDocuments"]),
    module(
        "Runners", in: "Runtime",
        imports: [
            "Feeds", "Filter", "HTTP", "Kafka", "Machines", "Materializer", "Model", "Notifier", "Observability",
            "Platform", "Primitives", "Requests", "SQLite", "Sites", "Store", "ThreadmillDocuments", "Wire",
        ]),
]

let product: [Target] = [
    .target(name: "ThreadmillDocuments", path: "Sources/Documents"),
    .target(
        name: "Reader",
        dependencies: [
            "CReaderFiles", "DocumentFormat", "Filter", "HTTP", "JSON", "Model", "Observability", "Platform",
            "Primitives", "SQLite", "Search", "Store", "ThreadmillDocuments",
        ],
        exclude: ["Page"]),
    .target(name: "Demo", dependencies: ["HTTP", "JSON", "Platform", "Primitives"]),
    .target(
        name: "Commands",
        dependencies: [
            "Demo", "DocumentFormat", "Feeds", "Filter", "HTTP", "JSON", "Kafka", "Machines", "Materializer", "Model",
            "Notifier", "Observability", "Platform", "Primitives", "Reader", "Requests", "Runners", "SQLite", "Search",
            "Sites", "Store", "ThreadmillDocuments", "Wire",
        ]),
    .executableTarget(name: "threadmill", dependencies: ["Commands", "Platform"]),
]

let testsAndTools: [Target] = [
    .target(
        name: "Simulation",
        dependencies: [
            "Demo", "DocumentFormat", "Feeds", "HTTP", "JSON", "Machines", "Markup", "Materializer", "Model",
            "Primitives", "Requests", "Runners", "SQLite", "Sites", "Store", "ThreadmillDocuments", "Wire",
        ], path: "Tests/Simulation"),
    .target(
        name: "TestSupport",
        dependencies: [
            "CKafka", "CMicroHTTPD", "Demo", "HTTP", "JSON", "Kafka", "Markup", "Platform", "Primitives", "Runners",
        ], path: "Tests/TestSupport"),
    .testTarget(
        name: "UnitTests",
        dependencies: [
            "Commands", "DocumentFormat", "Feeds", "Filter", "HTTP", "JSON", "Kafka", "Machines", "Markup",
            "Materializer", "Model", "Notifier", "Observability", "Platform", "Primitives", "Reader", "Requests",
            "Runners", "SQLite", "Search", "Simulation", "Sites", "Store", "TestSupport", "ThreadmillDocuments", "Wire",
        ], exclude: ["Fixtures"]),
    .testTarget(
        name: "EndToEndTests",
        dependencies: [
            "Demo", "HTTP", "JSON", "Kafka", "Platform", "Primitives", "Runners", "TestSupport", "ThreadmillDocuments",
            "threadmill",
        ]),
    .executableTarget(
        name: "threadmill-lab",
        dependencies: [
            "Demo", "Filter", "HTTP", "JSON", "Markup", "Model", "Notifier", "Platform", "Primitives", "Simulation",
            "TestSupport",
        ], path: "Tools/Lab"),
]

let package = Package(
    name: "Threadmill",
    products: [
        .executable(name: "threadmill", targets: ["threadmill"]),
        .library(name: "ThreadmillDocuments", targets: ["ThreadmillDocuments"]),
    ],
    targets: libraries + pipeline + upstream + runtime + product + testsAndTools
)
