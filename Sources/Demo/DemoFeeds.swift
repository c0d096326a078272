import JSON

/// Two made-up feeds, and the search, that `--demo` follows.
package enum DemoFeeds {
    package static let search = "backup"

    /// The content of a `--feeds` file that defines the two feeds.
    package static let definitions = """
        [{"name": "posts", "url": "\(DemoWorld.origin)/feeds/posts", "title": "title", "text": "body"},
         {"name": "ads", "url": "\(DemoWorld.origin)/feeds/ads.json", "items": "items", "title": "heading",
          "text": "details", "image": "image.url", "image_base": "\(DemoWorld.origin)/pictures/",
          "fields": {"price": "price.value", "location": "location"}}]
        """

    private static let posts = [
        ("Repotting in winter", "Wait if you can. If you cannot, use dry soil and a pot only a little larger."),
        ("A bench from one plank", "Five cuts, twelve screws and an afternoon.\nSand the edges twice."),
        ("Rye bread, third try", "Less water and more patience. It must rest a whole day before it is cut."),
        (
            "Mending a tent zip",
            "It is nearly always the slider. Squeeze it gently with pliers before you replace anything."
        ),
        ("Night trains", "Book the top berth, bring water, and do not plan anything before ten."),
        ("Sharpening by hand", "Hold the angle, count the strokes, and stop sooner than you think."),
    ]

    private static let ads: [(heading: String, price: Int, place: String, shape: [(Int, Int)])] = [
        ("Pine table", 45, "Harbourside", [(90, 170), (90, 80), (60, 80), (260, 80), (230, 80), (230, 170)]),
        ("Kitchen chair", 12, "Old Town", [(125, 30), (125, 175), (125, 115), (195, 115), (195, 175)]),
        (
            "Two-person tent", 60, "Northfield",
            [(160, 40), (60, 170), (260, 170), (160, 40), (140, 170), (180, 170), (160, 40)]
        ),
        (
            "Reading lamp", 8, "Mill Lane",
            [(130, 172), (190, 172), (160, 172), (160, 90), (115, 90), (140, 35), (180, 35), (205, 90), (160, 90)]
        ),
        (
            "Sailing dinghy", 400, "Harbourside",
            [
                (160, 140), (160, 25), (235, 125), (160, 125), (160, 140), (70, 140), (100, 175), (225, 175),
                (255, 140), (160, 140),
            ]
        ),
        (
            "Kite, flown once", 0, "Old Town",
            [(160, 130), (115, 65), (160, 22), (205, 65), (160, 130), (175, 150), (150, 165), (170, 182)]
        ),
    ]

    static func reply(named name: String) -> JSONValue? {
        switch name {
        case "posts":
            .array(
                zip(1..., posts).map { .fields(["id": JSONValue($0), "title": .string($1.0), "body": .string($1.1)]) })
        case "ads": .fields(["items": .array(zip(1..., ads).map { describe($1, number: $0) })])
        default: nil
        }
    }

    static func picture(_ number: Int) -> [UInt8] {
        let index = (number % ads.count + ads.count - 1) % ads.count
        let papers: [Canvas.Colour] = [(244, 226, 198), (207, 228, 240), (212, 234, 208)]
        var canvas = Canvas(width: 320, height: 200, paper: papers[index % papers.count], ink: (60, 50, 45))
        canvas.outline(ads[index].shape)
        return canvas.png
    }

    private static func describe(_ ad: (heading: String, price: Int, place: String, shape: [(Int, Int)]), number: Int)
        -> JSONValue
    {
        .fields([
            "id": .string("ad-\(number)"), "heading": .string(ad.heading),
            "details": .string("In good order. Collect it yourself."),
            "price": .fields(["value": JSONValue(ad.price)]), "location": .string(ad.place),
            "image": .fields(["url": .string("\(number).png")]),
        ])
    }
}
