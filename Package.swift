// swift-tools-version: 6.2
import PackageDescription

func module(_ name: String, _ dependencies: [Target.Dependency] = []) -> Target {
    let layers = [
        "Libraries": ["Support", "JSON", "Kafka", "HTTPClient", "HTTPServer", "SQLite"],
        "Pipeline": ["Messages", "Producer", "Fetcher", "Materializer", "OutputFolder"],
        "Runtime": ["Service", "BrokerLink", "Driver"],
    ]
    let folder = ["ThreadmillDocuments": "Documents", "DemoUpstream": "Demo"][name] ?? name
    let layer = layers.first { $0.value.contains(name) }.map { $0.key + "/" } ?? ""
    return .target(name: name, dependencies: dependencies, path: "Sources/" + layer + folder)
}

func library(_ name: String, debian package: String) -> Target {
    .systemLibrary(name: name, path: "Sources/Libraries/C/" + name, providers: [.apt([package])])
}

let package = Package(
    name: "Threadmill",
    products: [
        .executable(name: "threadmill", targets: ["threadmill"]),
        .library(name: "ThreadmillDocuments", targets: ["ThreadmillDocuments"]),
    ],
    targets: [
        module("ThreadmillDocuments"),

        // Each C library has one wrapper, which is its only importer.
        library("CLinux", debian: "libc6-dev"),
        library("CXXHash", debian: "libxxhash-dev"),
        library("CKafka", debian: "librdkafka-dev"),
        library("CCurl", debian: "libcurl4-openssl-dev"),
        library("CMicroHTTPD", debian: "libmicrohttpd-dev"),
        library("CSQLite", debian: "libsqlite3-dev"),
        module("Support", ["CLinux", "CXXHash"]),
        module("Kafka", ["CKafka", "Support"]),
        module("HTTPClient", ["CCurl", "Support"]),
        module("HTTPServer", ["CMicroHTTPD", "Support"]),
        module("SQLite", ["CSQLite", "Support"]),

        module("JSON", ["Support"]),
        .target(name: "Markup", dependencies: ["Support"], path: "Sources/Libraries/Markup", exclude: ["generate_entities.py"]),
        module("Service", ["HTTPServer", "JSON", "Messages", "Support", "ThreadmillDocuments"]),
        module("Messages", ["Kafka", "Support"]),
        module("OutputFolder", ["JSON", "Support", "ThreadmillDocuments"]),
        module("Upstream", ["HTTPClient", "JSON", "Messages", "Support"]),
        module("BrokerLink", ["Kafka", "Messages", "Service", "Support"]),
        module("Driver", ["BrokerLink", "HTTPClient", "Kafka", "Messages", "Service", "Support", "Upstream"]),

        // No worker imports another.
        module("Producer", ["Driver", "Kafka", "Messages", "Service", "Support", "Upstream"]),
        module("Fetcher", ["Driver", "HTTPClient", "Kafka", "Messages", "Service", "Support", "Upstream"]),
        module(
            "Materializer",
            [
                "BrokerLink", "JSON", "Kafka", "Markup", "Messages", "OutputFolder", "SQLite", "Service", "Support",
                "ThreadmillDocuments",
            ]),

        .target(
            name: "Reader",
            dependencies: [
                "HTTPServer", "JSON", "OutputFolder", "SQLite", "Service", "Support", "ThreadmillDocuments",
            ],
            resources: [
                "index.html", "style.css", "dom.js", "api.js", "rows.js", "lists.js", "thread.js", "comics.js",
                "keys.js",
                "app.js",
            ].map { .embedInCode("Page/\($0)") }),

        module("DemoUpstream", ["HTTPServer", "JSON", "Support"]),
        module(
            "Commands",
            [
                "BrokerLink", "DemoUpstream", "Driver", "Fetcher", "HTTPClient", "HTTPServer", "JSON", "Kafka",
                "Materializer", "Messages", "OutputFolder", "Producer", "Reader", "Service", "Support",
                "ThreadmillDocuments",
                "Upstream",
            ]),
        .executableTarget(name: "threadmill", dependencies: ["Commands", "Support"]),

        .target(
            name: "Simulation",
            dependencies: ["DemoUpstream", "Fetcher", "Markup", "Materializer", "Producer"], path: "Tests/Simulation"),
        .target(
            name: "TestSupport",
            dependencies: ["DemoUpstream", "HTTPClient", "JSON", "Kafka", "Markup", "ThreadmillDocuments"],
            path: "Tests/TestSupport"),
        .executableTarget(name: "threadmill-lab", dependencies: ["Simulation", "TestSupport"], path: "Tools/Lab"),
        .testTarget(name: "UnitTests", dependencies: ["Commands", "Simulation", "TestSupport"], exclude: ["Fixtures"]),
        .testTarget(name: "EndToEndTests", dependencies: ["TestSupport", "threadmill"]),
    ]
)
