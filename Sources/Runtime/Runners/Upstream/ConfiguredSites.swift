import Feeds
import HTTP
import Primitives
import Requests
import Sites

/// Every site that may be asked. It keeps pictures and redirects to the origins that each of them allows.
package struct ConfiguredSites: SiteDirectory {
    private let sites: [SiteID: any Site]
    /// The first of each is the site's own.
    private let origins: [SiteID: [Origin]]

    package init(hackerNews: WebAddress, xkcd: WebAddress, algolia: WebAddress, feeds: [FeedDefinition] = []) {
        let sites: [any Site] =
            [HackerNews(base: hackerNews.base), XKCD(base: xkcd.base), Algolia(base: algolia.base)] + feeds
        self.sites = Dictionary(sites.map { ($0.id, $0) }) { first, _ in first }
        origins = self.sites.mapValues { $0.allowedURLs.compactMap { WebAddress($0)?.origin } }
    }

    package func site(_ id: SiteID) throws(ReadFailure) -> any Site {
        // Only feeds can differ from one worker to another.
        guard let site = sites[id] else {
            throw ReadFailure(.permanent, "this fetcher has no such feed; give it the producer's --feeds file")
        }
        return site
    }

    package func request(for resource: Resource, from site: any Site, redirectedTo target: String?)
        throws(ReadFailure) -> HTTPRequest
    {
        var request = site.request(for: resource)
        var isFromUpstream = target != nil
        if case .picture = resource { isFromUpstream = true }
        guard isFromUpstream else { return request }

        guard let address = WebAddress(target ?? request.url) else {
            let reason =
                target == nil ? "its address is not a URL" : "it redirects to something other than an http or https URL"
            throw ReadFailure(.permanent, reason)
        }
        let allowed = origins[site.id] ?? []
        guard allowed.contains(address.origin) else {
            let verb = target == nil ? "it is on" : "it redirects to"
            throw ReadFailure(.permanent, "\(verb) \(address.origin), which is not a configured origin")
        }
        request.url = address.text
        // The headers may be credentials.
        if address.origin != allowed.first { request.headers = [] }
        return request
    }
}

extension WebAddress {
    /// Without a final slash, so that a path can follow.
    fileprivate var base: String { text.hasSuffix("/") ? String(text.dropLast()) : text }
}
