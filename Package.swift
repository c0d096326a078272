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

    module("Basics", in: "Libraries", imports: ["CXXHash"]),
    module("Crypto", in: "Libraries", imports: ["CCrypto"]),
    module("Deflate", in: "Libraries", imports: ["CZlib"]),
    module(
        "Filter", in: "Libraries", imports: ["Basics", "Markup", "Platform", "ThreadmillDocuments", "UnicodeFolding"]),
    module("HTMLParser", in: "Libraries", imports: ["CXML"]),
    module("HTTPClient", in: "Libraries", imports: ["Basics", "CCurl", "HTTPTypes", "Platform"]),
    module("HTTPServer", in: "Libraries", imports: ["Basics", "CMicroHTTPD", "Platform"]),
    module("HTTPTypes", in: "Libraries", imports: []),
    module("JSON", in: "Libraries", imports: ["Basics"]),
    module("Kafka", in: "Libraries", imports: ["Basics", "CKafka", "KafkaTypes", "Platform"]),
    module("KafkaTypes", in: "Libraries", imports: []),
    module("Markup", in: "Libraries", imports: ["Basics"], exclude: ["generate_entities.py"]),
    module("Platform", in: "Libraries", imports: ["Basics", "CLinux"]),
    module("SQLite", in: "Libraries", imports: ["Basics", "CSQLite", "Platform"]),
    module("UnicodeFolding", in: "Libraries", imports: ["Basics", "CUTF8Proc"]),
]

/// No worker imports another.
let pipeline: [Target] = [
    module("Messages", in: "Pipeline", imports: ["Basics", "KafkaTypes", "ThreadmillDocuments"]),
    module("DocumentFormat", in: "Pipeline", imports: ["Basics", "JSON", "Markup", "Messages", "ThreadmillDocuments"]),
    module("MachineCore", in: "Pipeline", imports: ["Basics", "HTTPTypes", "JSON", "KafkaTypes", "Messages"]),
    module(
        "Producer", in: "Pipeline", imports: ["Basics", "HackerNews", "KafkaTypes", "MachineCore", "Messages", "XKCD"]),
    module("Fetcher", in: "Pipeline", imports: ["Basics", "HackerNews", "KafkaTypes", "MachineCore", "Messages"]),
    module(
        "Materializer", in: "Pipeline",
        imports: [
            "Basics", "Catalog", "DocumentFormat", "Filter", "HackerNews", "JSON", "KafkaTypes", "Messages",
            "OutputFolder", "Platform", "SQLite", "ThreadmillDocuments",
        ]),
    module(
        "Notifier", in: "Pipeline",
        imports: [
            "Basics", "Crypto", "DocumentFormat", "Filter", "HTTPClient", "HTTPTypes", "JSON", "KafkaTypes", "Messages",
            "Platform", "SQLite", "ThreadmillDocuments",
        ]),
    module("OutputFolder", in: "Pipeline", imports: ["Basics", "DocumentFormat", "Messages", "Platform"]),
]

let upstream: [Target] = [
    module(
        "HackerNews", in: "Upstream",
        imports: [
            "Basics", "DocumentFormat", "HTTPTypes", "JSON", "KafkaTypes", "MachineCore", "Markup", "Messages",
            "ThreadmillDocuments",
        ]),
    module(
        "XKCD", in: "Upstream",
        imports: ["Basics", "HTTPTypes", "JSON", "MachineCore", "Markup", "Messages", "ThreadmillDocuments"]),
    module(
        "Algolia", in: "Upstream",
        imports: [
            "Basics", "DocumentFormat", "HTTPTypes", "JSON", "MachineCore", "Markup", "Messages", "ThreadmillDocuments",
        ]),
    module(
        "Feeds", in: "Upstream",
        imports: [
            "Basics", "DocumentFormat", "HTMLParser", "HTTPClient", "HTTPTypes", "JSON", "MachineCore", "Markup",
            "Messages", "ThreadmillDocuments",
        ]),
    module(
        "Catalog", in: "Upstream",
        imports: [
            "Algolia", "DocumentFormat", "Feeds", "HTTPClient", "HTTPTypes", "HackerNews", "MachineCore", "Messages",
            "XKCD",
        ]),
]

let runtime: [Target] = [
    module(
        "Observability", in: "Runtime",
        imports: ["Basics", "HTTPServer", "JSON", "Messages", "Platform", "ThreadmillDocuments"]),
    module(
        "MockBroker", in: "Runtime",
        imports: ["Basics", "Kafka", "KafkaTypes", "Messages", "Observability", "Platform"]),
    module(
        "BrokerLink", in: "Runtime",
        imports: ["Basics", "Kafka", "KafkaTypes", "Messages", "MockBroker", "Observability", "Platform"]),
    module(
        "Runners", in: "Runtime",
        imports: [
            "Basics", "BrokerLink", "Catalog", "Filter", "HTTPClient", "HTTPTypes", "Kafka", "KafkaTypes",
            "MachineCore", "Materializer", "Messages", "MockBroker", "Notifier", "Observability", "OutputFolder",
            "Platform", "SQLite", "ThreadmillDocuments",
        ]),
]

let pageFiles = [
    "index.html", "style.css", "dom.js", "time.js", "api.js", "storage.js", "unread.js", "filters.js", "rows.js",
    "lists.js", "results.js", "search.js", "entries.js", "outline.js", "comments.js", "plot.js", "thread.js",
    "comics.js", "keys.js", "app.js",
]

let descriptionFiles =
    ["openapi.yaml"]
    + ["change", "comic", "comic-index", "common", "feed", "item", "list", "search", "thread"].map {
        "\($0).schema.json"
    }

let product: [Target] = [
    .target(name: "ThreadmillDocuments", path: "Sources/Documents"),
    .target(
        name: "Reader",
        dependencies: [
            "Basics", "Crypto", "Deflate", "DocumentFormat", "Filter", "HTTPServer", "JSON", "Markup", "Messages",
            "Observability", "OutputFolder", "Platform", "SQLite", "ThreadmillDocuments", "UnicodeFolding",
        ],
        resources: pageFiles.map { .embedInCode("Page/\($0)") }
            + descriptionFiles.map { .embedInCode("Description/\($0)") }),
    .target(name: "Demo", dependencies: ["Basics", "Deflate", "HTTPServer", "JSON", "Platform"]),
    .target(
        name: "Commands",
        dependencies: [
            "Algolia", "Basics", "BrokerLink", "Catalog", "Demo", "DocumentFormat", "Feeds", "Fetcher", "Filter",
            "HTTPClient", "HTTPServer", "HTTPTypes", "HackerNews", "JSON", "Kafka", "KafkaTypes", "MachineCore",
            "Materializer", "Messages", "MockBroker", "Notifier", "Observability", "OutputFolder", "Platform",
            "Producer", "Reader", "Runners", "SQLite", "ThreadmillDocuments", "XKCD",
        ]),
    .executableTarget(name: "threadmill", dependencies: ["Commands", "Platform"]),
]

let testsAndTools: [Target] = [
    .target(
        name: "Simulation",
        dependencies: [
            "Algolia", "Basics", "Catalog", "Demo", "DocumentFormat", "Feeds", "Fetcher", "HTTPClient", "HTTPServer",
            "HTTPTypes", "JSON", "KafkaTypes", "MachineCore", "Markup", "Materializer", "Messages", "OutputFolder",
            "Producer", "SQLite", "ThreadmillDocuments",
        ], path: "Tests/Simulation"),
    .target(
        name: "TestSupport",
        dependencies: [
            "Basics", "CKafka", "CMicroHTTPD", "Demo", "HTTPServer", "JSON", "Kafka", "KafkaTypes", "Markup",
            "MockBroker", "Platform",
        ], path: "Tests/TestSupport"),
    .testTarget(
        name: "UnitTests",
        dependencies: [
            "Algolia", "Basics", "BrokerLink", "Catalog", "Commands", "DocumentFormat", "Feeds", "Fetcher", "Filter",
            "HTTPClient", "HTTPServer", "HTTPTypes", "HackerNews", "JSON", "Kafka", "KafkaTypes", "MachineCore",
            "Markup", "Materializer", "Messages", "MockBroker", "Notifier", "Observability", "OutputFolder", "Platform",
            "Producer", "Reader", "SQLite", "Simulation", "TestSupport", "ThreadmillDocuments", "UnicodeFolding",
            "XKCD",
        ], exclude: ["Fixtures"]),
    .testTarget(
        name: "EndToEndTests",
        dependencies: [
            "Basics", "Demo", "HTTPServer", "JSON", "Kafka", "KafkaTypes", "MockBroker", "Platform", "TestSupport",
            "ThreadmillDocuments", "threadmill",
        ]),
    .executableTarget(
        name: "threadmill-lab",
        dependencies: [
            "Basics", "Demo", "Filter", "HTTPClient", "HTTPServer", "HTTPTypes", "JSON", "KafkaTypes", "Markup",
            "Messages", "Notifier", "Platform", "Simulation", "TestSupport",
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
